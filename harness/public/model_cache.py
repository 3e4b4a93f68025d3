"""A model's replies, kept so that a later public run need not ask again."""

import hashlib
import json
from collections import Counter
from contextlib import suppress
from typing import Protocol

from harness import files
from harness.errors import BadInput
from harness.runner import wire
from harness.runner.chat import Connection, Json, Meter, Usage, read_completion


class Store(Protocol):
    def get(self, key: str, /) -> bytes | None: ...

    def __setitem__(self, key: str, reply: bytes, /) -> None: ...


class Folder:
    """One file for each reply, so that several runs can share the folder."""

    def __init__(self, path: files.StrPath) -> None:
        self._path = files.make_folder(path)

    def get(self, key: str) -> bytes | None:
        with suppress(BadInput):
            return files.read(self._path / f"{key}.json")
        return None

    def __setitem__(self, key: str, reply: bytes) -> None:
        files.replace(self._path / f"{key}.json", reply)


class Cached:
    """A connection that asks `model` only what `store` lacks. `identity` tells one model from another."""

    def __init__(self, model: Connection, store: Store, identity: str, meter: Meter) -> None:
        self._model, self._store, self._identity, self._meter = model, store, identity, meter
        self._asked: Counter[str] = Counter()

    def complete(self, request: Json) -> Json:
        # Not sorted: the order of a schema's properties is the order in which a model writes them.
        asked = json.dumps([self._identity, request])
        # A verifier that asks the same several times for one fixture wants several samples, as for a vote.
        self._asked[asked] += 1
        key = hashlib.sha256(f"{self._asked[asked]} {asked}".encode()).hexdigest()
        if stored := self._store.get(key):
            with suppress(*wire.UNREADABLE):  # A damaged file is as good as none.
                completion = read_completion(stored)
                self._meter.add(Usage(cached=1))
                return completion
        completion = self._model.complete(request)
        self._store[key] = json.dumps(completion).encode()
        return completion

    def next_fixture(self) -> None:
        self._asked.clear()

    def close(self) -> None:
        self._model.close()
