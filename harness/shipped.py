"""The data that ships with the package: public sets, example images and the sample holdout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel carries copies of the checkout's folders; an editable install uses the folders themselves.
ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

IMAGES = ROOT / "images"
SAMPLE_HOLDOUT = ROOT / "holdout_encrypted" / "sample"
SAMPLE_IDENTITY = ROOT / "keys" / "sample.identity"
SAMPLE_KEY = ROOT / "keys" / "sample.pub"


def public_set(task: str = "verdict") -> Path:
    return ROOT / "fixtures_public" / f"{task}.jsonl"
