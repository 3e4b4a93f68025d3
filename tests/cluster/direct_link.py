"""Real workers in this process, reached with no Dask between."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from harness.cluster.worker_server import WorkerServer
from harness.custody.keys import KeySet


class DirectLink:
    def __init__(self, count=2):
        self.keys = {f"w{number}": KeySet.generate(f"w{number}") for number in range(count)}
        self.servers = {
            name: WorkerServer(keys, lease_s=60, trust_dask=False) for name, keys in self.keys.items()
        }
        self.shards = []
        self.tamper = lambda worker, reply: reply
        self.threads, self._turns = ThreadPoolExecutor(8), itertools.count()

    def workers(self):
        return list(self.servers)

    def deliver(self, message, worker):
        return self.servers[worker].answer(message, caller_is_apart=True)

    def send(self, message, worker, patience):
        return self.threads.submit(self.deliver, message, worker)

    def submit(self, message, workers):
        worker = workers[next(self._turns) % len(workers)]
        self.shards.append((message, worker))
        return self.threads.submit(lambda: (worker, self.tamper(worker, self.deliver(message, worker))))

    def close(self):
        for server in self.servers.values():
            server.close()
        self.threads.shutdown()
