"""Copy the protocol loop from the Python starter into each image that uses it. Run this after changing it.

The copies are real files because `docker build` reads nothing outside its folder, not even through a
link, and so that a folder still works when it is copied elsewhere.
"""

import shutil
from pathlib import Path

IMAGES = Path(__file__).parent
SOURCE = IMAGES / "starters" / "python" / "serve.py"
COPIES = [
    IMAGES / name / "serve.py" for name in ("baseline", "demo", "entailment-judge", "judge", "reference")
]

if __name__ == "__main__":
    for copy in COPIES:
        shutil.copyfile(SOURCE, copy)
