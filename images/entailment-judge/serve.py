"""A judge that asks an entailment model whether an answer and its reference say the same."""

import os
import sys
from functools import partial
from pathlib import Path

PREPARED = Path(__file__).parent / "prepared"


def main() -> None:
    packages = PREPARED / "python{}.{}".format(*sys.version_info)
    if not packages.is_dir():
        sys.exit(
            f"Error: {packages} is missing. Run prepare.py with this version of Python, and build again."
        )
    sys.path[1:1] = [str(packages), str(PREPARED)]
    # OpenBLAS would start a thread for each of the host's cores, whatever share the sandbox has.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from deberta import Deberta
    from grading import grade
    from judge import serve

    serve("entailment", partial(grade, infer=Deberta(PREPARED / "model").infer), 1)


if __name__ == "__main__":
    main()
