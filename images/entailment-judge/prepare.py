"""Gather the entailment model and its packages into prepared/, so that the image builds with no network."""

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
MODEL = "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7"
REVISION = "b5113eb38ab63efdd7f280f8c144ea8b13f978ce"
FILES = ("config.json", "tokenizer.json", "model.safetensors")
# `harness build` starts from the Dockerfile's Python where the engine has it, and otherwise from this one.
PYTHONS = {"3.12", "{}.{}".format(*sys.version_info)}


def gather_model(folder: Path | None, target: Path) -> None:
    if folder is None:
        from huggingface_hub import snapshot_download

        folder = Path(snapshot_download(MODEL, revision=REVISION, allow_patterns=list(FILES)))
    target.mkdir()
    for name in FILES:
        shutil.copyfile(folder / name, target / name)


def gather_packages(python: str, target: Path) -> None:
    machine = platform.machine().replace("arm64", "aarch64")
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    command += ["--no-deps", "--no-compile", "--only-binary=:all:", f"--python-version={python}"]
    command += [f"--platform={linux}_{machine}" for linux in ("manylinux_2_28", "manylinux2014")]
    subprocess.run([*command, f"--requirement={HERE / 'packages.txt'}", f"--target={target}"], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, metavar="DIR", help=f"a copy of {MODEL}; default: download it")
    args = parser.parse_args()
    try:
        # Staged, so that a failure leaves an earlier prepared/ as it was.
        with tempfile.TemporaryDirectory(dir=HERE) as scratch:
            staged = Path(scratch, "prepared")
            staged.mkdir()
            gather_model(args.model, staged / "model")
            shutil.copyfile(HERE.parent / "judge" / "judge.py", staged / "judge.py")
            for python in PYTHONS:
                gather_packages(python, staged / f"python{python}")
            for path in (staged, *staged.rglob("*")):
                path.chmod(0o755)  # The sandbox runs as nobody, whatever this user's umask.
            shutil.rmtree(HERE / "prepared", ignore_errors=True)
            staged.rename(HERE / "prepared")
    except ModuleNotFoundError:
        sys.exit("The download needs a package. Run: pip install huggingface_hub")
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")
    print(f"Prepared. Now run: harness build {HERE} --tag judge")


if __name__ == "__main__":
    main()
