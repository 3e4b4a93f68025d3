"""One verifier on many machines. Dask carries encrypted, signed messages, and is trusted with nothing else.

    The coordinator     ClusterLauncher → ClusterRunner → WorkerGroup → Link → scheduler_wire
                            │ TCP, with mutual TLS for a holdout
    Dask's scheduler    on_scheduler
                            │ Dask's own connections
    Dask's worker       relay
                            │ a Unix socket
    `harness worker`    WorkerServer → TurnSession → a claim on the engine
                                     → VerifierSession → Pool

`harness worker` is a process apart from Dask, because a scheduler can run any code in a Dask worker.
"""
