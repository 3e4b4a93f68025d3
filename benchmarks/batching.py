"""The Python starter's throughput on the public set with a real ONNX model, with and without a batch function.

python benchmarks/batching.py [--tokens 8 16 64] [--rounds 5]
"""

import argparse
import os
import shlex
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from huggingface_hub import hf_hub_download

import harness

MODEL = "Xenova/all-MiniLM-L6-v2"


def make_starter(folder: Path) -> str:
    """The command that runs it."""
    shutil.copy(Path(__file__).with_name("embedding_verifier.py"), harness.new(folder).source)
    for name in ("onnx/model.onnx", "tokenizer.json"):
        shutil.copy(hf_hub_download(MODEL, name), folder / "weights" / Path(name).name)
    return shlex.join([sys.executable, str(folder / "serve.py")])


def measure(command: str, tokens: int, *, batch: bool) -> tuple[float, harness.Record]:
    """Fixtures a second, from the first reply to the last, so that loading the model is left out."""
    os.environ.update(TOKENS=str(tokens), BATCH="yes" * batch, TOKENIZERS_PARALLELISM="false")
    progress: list[tuple[int, float]] = []
    done = harness.run(
        command=command, on_progress=lambda count, _: progress.append((count, time.perf_counter()))
    )
    if done.record.faults:
        sys.exit(f"The verifier failed: {done.record.faults[0].detail}")
    (first, began), (last, ended) = progress[0], progress[-1]
    return (last - first) / (ended - began), done.record


def compare(command: str, tokens: int, rounds: int) -> str:
    # In turn, so that a machine's changing load falls on both alike.
    pairs = [
        (measure(command, tokens, batch=False), measure(command, tokens, batch=True)) for _ in range(rounds)
    ]
    ratios = [batched / single for (single, _), (batched, _) in pairs]
    (_, one), (_, other) = pairs[0]
    if any(
        abs((a.score or 0) - (b.score or 0)) > 1e-4 for a, b in zip(one.entries, other.entries, strict=True)
    ):
        sys.exit("Batching changed a score.")
    cells = [str(tokens)]
    for runs in zip(*pairs, strict=True):
        rate = statistics.median(rate for rate, _ in runs)
        latency = statistics.median((record.latency or {})["median"] for _, record in runs)
        cells.append(f"{rate:,.0f} a second, {1000 * latency:.0f} ms")
    cells.append(f"{statistics.median(ratios):.1f} ({min(ratios):.1f} to {max(ratios):.1f})")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--tokens", type=int, nargs="+", default=[8, 16, 64], help="how much of each answer is read"
    )
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        command = make_starter(Path(folder))
        print(
            "| Tokens a text | One by one, and its latency | In batches of 32 | Ratio (range) |\n|---|---|---|---|"
        )
        for tokens in args.tokens:
            print(compare(command, tokens, args.rounds), flush=True)


if __name__ == "__main__":
    main()
