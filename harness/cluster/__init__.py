"""One verifier on many machines. Dask carries sealed letters, and is trusted with nothing else.

    coordinator: runner → crew → link ─ Dask's scheduler ─ Dask's worker: relay → desk → seat → Pool

`desk` and `seat` run in `harness worker`, apart from Dask, because a scheduler can run any code in a Dask worker.
"""
