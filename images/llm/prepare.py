"""Gather a model's weights and llama.cpp into prepared/, so that the image builds with no network."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import harness

HERE = Path(__file__).parent
# conda-forge's build reads prompts through MKL, which loads these by name, unseen by ldd.
MKL_PARTS = ("core", "intel_lp64", "gnu_thread", "def", "avx2")


def gather_weights(weights: str, target: Path) -> None:
    source = Path(weights)
    if not source.exists():
        source = download(weights)
    if source.is_dir():
        from convert import convert

        return convert(source, target)
    with source.open("rb") as stream:
        if stream.read(4) != b"GGUF":
            raise ValueError(f"{weights} is not a GGUF file. Name one, or a model's folder.")
    shutil.copyfile(source, target)


def download(name: str) -> Path:
    named = re.fullmatch(r"(\w[\w.-]*/[\w.-]+)(?<!\.gguf)(?:/(.+\.gguf))?", name)
    if not named:
        raise ValueError(f"{name} is not a file, a folder, OWNER/MODEL or OWNER/MODEL/FILE.gguf. Check it.")
    from huggingface_hub import hf_hub_download, snapshot_download

    if named[2]:
        return Path(hf_hub_download(named[1], named[2]))
    return Path(snapshot_download(named[1], allow_patterns=["*.json", "*.safetensors", "merges.txt"]))


def gather_engine(server: Path, target: Path) -> None:
    listing = subprocess.run(["ldd", server], capture_output=True, text=True, check=True).stdout
    parts = {name: Path(path) for name, path in re.findall(r"^\s*([^\s/]+) => (/.+) \(", listing, re.M)}
    (loader,) = re.findall(r"^\s*(/\S*/ld-\S+) ", listing, re.M)
    for folder in {path.parent for name, path in parts.items() if name.startswith("libmkl_rt")}:
        parts |= {path.name: path for part in MKL_PARTS for path in folder.glob(f"libmkl_{part}.so.*")}
    # llama.cpp's own releases load a backend for the CPU from beside the program.
    parts |= {path.name: path for path in server.parent.glob("libggml-cpu*.so")}
    target.mkdir()
    for name, path in (parts | {"ld.so": Path(loader), "llama-server": server}).items():
        shutil.copyfile(path, target / name)


def gather_adapter(target: Path) -> None:
    """The adapter and the tasks' prompts. Each `__init__.py` is left out, since a task's needs pydantic."""
    package = Path(harness.__file__).parent
    unwanted = shutil.ignore_patterns("__pycache__", "__init__.py")
    for name in ("adapters", "tasks"):
        shutil.copytree(package / name, target / "harness" / name, ignore=unwanted)


def prepare(args: argparse.Namespace, staged: Path) -> None:
    server = shutil.which(args.llama_server)
    if not server:
        raise ValueError(f"{args.llama_server} was not found. Install llama.cpp, or give --llama-server.")
    gather_weights(args.weights, staged / "model.gguf")
    gather_engine(Path(server).resolve(), staged / "engine")
    gather_adapter(staged / "app")
    model = {"name": Path(args.weights).name, "max_tokens": args.max_tokens, "constrain": args.constrain}
    settings = {"context": args.context, "threads": args.threads, "model": model}
    (staged / "app/settings.json").write_text(json.dumps(settings), encoding="utf-8")
    for path in (staged, *staged.rglob("*")):
        path.chmod(0o755)  # The sandbox runs as nobody, whatever this user's umask.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("weights", help="a GGUF file, a SmolLM2 folder, OWNER/MODEL or OWNER/MODEL/FILE.gguf")
    parser.add_argument("--llama-server", default="llama-server", metavar="PATH")
    parser.add_argument("--context", type=int, default=8192, metavar="TOKENS")
    parser.add_argument("--threads", type=int, metavar="N", help="default: the sandbox's CPU limit")
    parser.add_argument("--max-tokens", type=int, metavar="N", help="default: 10 for a letter, 512 for text")
    parser.add_argument("--constrain", action="store_true", help="hold a choice to a valid letter")
    args = parser.parse_args()
    if sys.platform != "linux":
        sys.exit("The image takes its llama.cpp from this machine. Prepare it on Linux.")
    try:
        # Staged, so that a failure leaves an earlier prepared/ as it was.
        with tempfile.TemporaryDirectory(dir=HERE) as scratch:
            staged = Path(scratch, "prepared")
            staged.mkdir()
            prepare(args, staged)
            shutil.rmtree(HERE / "prepared", ignore_errors=True)
            staged.rename(HERE / "prepared")
    except ModuleNotFoundError as error:
        sys.exit(f"These weights need {error.name}. Run: pip install -r {HERE / 'requirements.txt'}")
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")
    print(f"Prepared. Now run: harness build {HERE} --tag llm")


if __name__ == "__main__":
    main()
