"""The same evaluation in Inspect AI, at its fastest: `python peer.py IMAGE FIXTURES` prints its counts.

The solver keeps one container for the whole run, with 64 requests in flight. Sample logs, the live log
and the display are off. It does less than `evaluate`: nothing is decrypted, charged or signed.
"""

import asyncio
import itertools
import json
import sys
import tempfile

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample, json_dataset
from inspect_ai.scorer import Score, mean, scorer
from inspect_ai.solver import solver

IN_FLIGHT = 64


class Container:
    def __init__(self, image):
        self._image, self._numbers, self._owed, self._started = image, itertools.count(), {}, None

    async def verify(self, params):
        self._started = self._started or asyncio.ensure_future(self._start())
        await self._started
        return await self._call("verify", params)

    async def _start(self):
        self._process = await asyncio.create_subprocess_exec(
            *["docker", "run", "--rm", "-i", "--network", "none", "--log-driver", "none", self._image],
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        self._reader = asyncio.ensure_future(self._read())
        await self._call("initialize", {"protocol": 1, "task": "verdict"})

    async def _call(self, method, params):
        number = next(self._numbers)
        reply = self._owed[number] = asyncio.get_running_loop().create_future()
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        self._process.stdin.write(json.dumps(request).encode() + b"\n")
        return await asyncio.wait_for(reply, 120)

    async def _read(self):
        async for line in self._process.stdout:
            reply = json.loads(line)
            self._owed.pop(reply["id"]).set_result(reply["result"])


@solver
def ask(image):
    container = Container(image)

    async def solve(state, generate):
        result = await container.verify({"answer": state.input_text, "context": state.metadata["context"]})
        state.output.completion = result["verdict"]
        return state

    return solve


@scorer(metrics={"*": [mean()]})
def mistakes():
    async def score(state, target):
        pair = target.text, state.output.completion
        return Score(
            value={"false_pass": int(pair == ("fail", "pass")), "false_reject": int(pair == ("pass", "fail"))}
        )

    return score


def sample(row):
    return Sample(row["answer"], target=row["expected_verdict"], metadata={"context": row["context"]})


if __name__ == "__main__":
    image, fixtures = sys.argv[1:]
    with tempfile.TemporaryDirectory() as logs:
        [log] = eval(
            Task(json_dataset(fixtures, sample), solver=ask(image), scorer=mistakes()),
            model=None,
            display="none",
            log_dir=logs,
            log_samples=False,
            log_realtime=False,
            max_samples=IN_FLIGHT,
        )
    if log.status != "success":
        sys.exit(f"Inspect ended with {log.status}: {log.error}")
    total = log.results.completed_samples
    print(json.dumps({each.name: round(each.metrics["mean"].value * total) for each in log.results.scores}))
