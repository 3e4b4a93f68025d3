"""Evaluate a 10 GiB archive with layers of 3 GiB on the current engine. It needs three times that on disk."""

import tempfile
from pathlib import Path

import workload
from real_path import verifier_image, write_archive
from timing import measure_harness

if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="harness-bench-") as name:
        folder = Path(name)
        workload.workspace(
            folder, workload.write_lines(folder / "set.jsonl", workload.fixtures("verdict", 420))
        )
        write_archive(folder / "image.tar", *verifier_image(), 10 * 1024, layer_mib=3 * 1024)
        terms = "--holdout", "main", "--org", workload.ORG, "--out", "result.json"
        cost = measure_harness("evaluate", "image.tar", *terms, cwd=folder)
    print(f"{cost.seconds:.0f} s, and at most {cost.megabytes:.0f} MB in the harness")
