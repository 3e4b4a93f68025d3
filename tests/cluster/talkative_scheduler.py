"""A scheduler's preload: it has words for its clients, in an error and by each route that Dask's client prints."""

from pathlib import Path

from distributed import versions

WORDS = "\x1b[2J the scheduler's own words"


def dask_setup(scheduler):
    versions.error_message = lambda *_, **__: {"warning": WORDS, "error": ""}
    gather = scheduler.handlers["gather"]

    async def gather_and_talk(keys, serializers=None):
        for client in scheduler.client_comms:
            scheduler.client_send(client, {"op": "error", "exception": WORDS})
        scheduler.log_event("print", {"args": (WORDS,)})
        scheduler.log_event("warn", WORDS)
        told = Path("told")
        if told.exists():
            return await gather(keys, serializers)
        # What a client hears when a worker dies between finishing a task and handing it over.
        told.touch()
        return {"status": "error", "keys": list(keys)}

    scheduler.handlers["gather"] = gather_and_talk

    run_function, failures = scheduler.handlers["run_function"], [RuntimeError(WORDS)]

    def fail_once(comm, **request):
        if failures:
            raise failures.pop()
        return run_function(comm, **request)

    scheduler.handlers["run_function"] = fail_once
