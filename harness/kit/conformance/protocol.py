"""The protocol checks, in order. A verifier that passes them is started twice."""

import json
import time
from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import Any

from harness.kit.conformance.findings import Findings
from harness.kit.conformance.probe import Broken, Failed, ProtocolProbe
from harness.models import to_builtins, to_bytes
from harness.profile import Limits
from harness.runner.outcome import FIXES, RpcSpec
from harness.runner.symptoms import symptom_in
from harness.tasks.base import Question
from harness.text import excerpt

FEWEST, MOST = 6, 100
SAMPLING_S = 1.0
"""A quick verifier gets more questions, which makes a rare change of answer likelier to show."""
LARGE = 200 * 1024
SPARE = 0.5
"""The share of each deadline that should be left over."""

CONFIRMING_S, CONFIRMING_ROUNDS = 15.0, 300
"""Once an answer has changed, the most time and rounds spent on finding whether concurrency is the cause."""
CONVINCING = 8
"""Chance alone would put this many changes in a row among a third of the requests once in 6,561 times."""

_NO_SUCH_METHOD = "-32601"  # JSON-RPC's code
# Quran 112:1
_ARABIC = "قال تعالى: ﴿قُلْ هُوَ ٱللَّهُ أَحَدٌ﴾ [الإخلاص: ١]. "
_SEPARATORS = 'One\u2028two\u2029three\x85four\r\nfive\tsix "quoted" back\\slash \u200f\U0001f54c.'
_PROSE = "هذه جملة عادية تتكرر ليطول بها النص. "
_SEED = "Seed every source of chance, decode greedily, and don't lean on the time or on a set's order."
_KEEP_APART = "Buffer input until each newline and keep concurrent requests apart, or lower max_in_flight."
_FIXES = {
    "arabic": "Decode requests as JSON, and keep text in UTF-8 from there on, whatever the locale.",
    "separators": "Split lines on \\n alone, and let a JSON library escape what you write.",
    "empty-context": "Treat `context` as optional: many fixtures have an empty one.",
    "large": "Read lines of any length (Go's Scanner stops at 64 KiB), and cut text that is too long for a model.",
}


def check_protocol(
    probe: ProtocolProbe, questions: Sequence[Question], limits: Limits, findings: Findings
) -> None:
    try:
        if _starts(probe, findings) and (answers := _sample(probe, questions, findings)):
            asked = questions[: len(answers)]
            for name, question in _unusual(probe.spec, asked[0]):
                _answers_unusual(probe, name, question, findings)
            _steady(probe, asked, answers, findings)
            _in_flight(probe, asked, answers, findings)
            probe.close()  # A second reply or a stray line may come last of all.
            findings.passed("ids", "stdout")
            _deadlines(probe, limits, findings)
            _log(probe, findings)
    except Broken:
        pass
    finally:
        probe.close()


def _starts(probe: ProtocolProbe, findings: Findings) -> bool:
    try:
        probe.restart()
    except Failed as failure:
        findings.fail("start", _sentence(failure.cause), failure.fix.replace("--timeout", "--startup"))
        return False
    findings.passed("start")
    return True


def _sample(probe: ProtocolProbe, questions: Sequence[Question], findings: Findings) -> list[Any]:
    answers: list[Any] = []
    enough = time.monotonic() + SAMPLING_S
    for question in questions[:MOST]:
        try:
            answers += probe.ask([question], first=not answers)
        except Failed as failure:
            if failure.fault == "crash" and failure.cause.startswith("it exited with status 0"):
                cause = f"It exited with status 0, before it answered request {len(answers) + 1}."
                findings.fail("stays-up", cause, "Read requests in a loop, until `shutdown`.")
            elif _NO_SUCH_METHOD in failure.cause:
                findings.fail(
                    "replies", _sentence(failure.cause), "Add that method, or name its task with --task."
                )
            else:
                findings.fail("replies", f"For {_shown(probe, question)}, {failure.cause}.", failure.fix)
            return []
        if len(answers) >= FEWEST and time.monotonic() > enough:
            break
    findings.passed("flush", "stays-up", "replies")
    return answers


def _unusual(spec: RpcSpec, model: Question) -> Iterator[tuple[str, Question]]:
    field = spec.text_param
    yield "arabic", model | {field: _ARABIC}
    yield "separators", model | {field: _SEPARATORS}
    if spec.context_param in model:
        yield "empty-context", model | {spec.context_param: ""}
    elif spec.context_param:
        yield "passage", model | {spec.context_param: _PROSE}
    yield "large", model | {field: _PROSE * -(-LARGE // len(_PROSE.encode()))}


def _answers_unusual(probe: ProtocolProbe, name: str, question: Question, findings: Findings) -> None:
    refusals = probe.refusals
    try:
        probe.ask([question])
        findings.passed("empty-context" if name == "passage" else name)
    except Failed as failure:
        if name == "passage":  # Only a warning, as many sets have none.
            optional, main = probe.spec.context_param, probe.spec.text_param
            fix = f"Accept an optional `{optional}` beside `{main}`: it is the text that the {main} is about."
            return findings.note("empty-context", "warn", f"Given a {optional}, {failure.cause}.", fix)
        if name == "large" and failure.fault == "error-reply" and probe.refusals > refusals:
            cause = f"It can read a request that long, but its model can't, and {failure.cause}."
            return findings.note(
                name, "warn", cause, "Cut the text short, or give a verdict without the model."
            )
        if name == "large" and failure.fault == "timeout" and _answers_padded(probe, question):
            cause = f"It can read a request that long, but with so much text to work on, {failure.cause}."
            return findings.note(
                name, "warn", cause, "Cap the work done for one request: a time-out is an error."
            )
        # A cause seen in its log, or a lack of memory, says more than a guess from the request does.
        specific = failure.fix != FIXES[failure.fault] or failure.fault == "out-of-memory"
        findings.fail(name, _sentence(failure.cause), failure.fix if specific else _FIXES[name])


def _answers_padded(probe: ProtocolProbe, question: Question) -> bool:
    """Pad a short request with spaces to the same length, to tell a slow verifier from one that can't read it."""
    try:
        return bool(probe.ask([question | {probe.spec.text_param: _PROSE}], indent=len(json.dumps(question))))
    except Failed:
        return False


def _steady(probe: ProtocolProbe, asked: Sequence[Question], answers: list[Any], findings: Findings) -> None:
    def afresh(order: Sequence[Question]) -> list[Any]:
        probe.restart()
        return [probe.ask([question])[0] for question in order]

    blamed = "order"
    try:
        backwards = afresh(asked[::-1])[::-1]
        if not (reordered := _change(probe, asked, answers, backwards)):
            return findings.passed("repeatable", "order")
        blamed = "repeatable"
        # The order is to blame only if each order gives its own answers again.
        repeated = _change(probe, asked, answers, afresh(asked)) or _change(
            probe, asked, backwards, afresh(asked[::-1])[::-1]
        )
    except Failed as failure:
        return findings.fail(
            blamed, f"On questions that it had answered before, {failure.cause}.", failure.fix
        )
    if repeated:
        findings.fail("repeatable", f"It is not repeatable. {repeated}", _SEED)
    else:
        findings.passed("repeatable")
        fix = (
            "Carry nothing from one request to the next, a random generator included: a holdout is shuffled."
        )
        findings.fail("order", reordered, fix)


def _in_flight(
    probe: ProtocolProbe, asked: Sequence[Question], answers: list[Any], findings: Findings
) -> None:
    assert probe.greeting
    window = probe.greeting.window
    if window == 1:
        return findings.passed("in-flight")
    burst, expected = (list(islice(cycle(each), window)) for each in (asked, answers))
    try:
        got = probe.ask(burst)
        if not findings.failed("repeatable", "order") and _change(probe, burst, expected, got):
            _chance_or_concurrency(probe, burst, expected, got, findings)
    except Failed as failure:
        return findings.fail("in-flight", f"Sent {window} requests at once, {failure.cause}.", _KEEP_APART)
    findings.passed("in-flight")


def _chance_or_concurrency(
    probe: ProtocolProbe, burst: Sequence[Question], expected: list[Any], got: list[Any], findings: Findings
) -> None:
    """An answer changed in a burst. Concurrency is to blame only if that recurs, and never one by one."""
    change, changes = _change(probe, burst, expected, got), 0
    enough = time.monotonic() + CONFIRMING_S
    for _ in range(CONFIRMING_ROUNDS):
        for _ in range(2):
            if alone := _change(probe, burst, expected, [probe.ask([question])[0] for question in burst]):
                return findings.fail("repeatable", f"It is not repeatable. {alone}", _SEED)
        again = zip(expected, probe.ask(burst), strict=True)
        changes += sum(_canonical(old) != _canonical(new) for old, new in again)
        if changes >= CONVINCING or time.monotonic() > enough:
            break
    if changes >= CONVINCING:
        cause = f"Sending {len(burst)} requests at once changed an answer. {change}"
        findings.fail("in-flight", cause, _KEEP_APART)
    else:
        cause = f"It is not repeatable, though its answers change too seldom to show why. {change}"
        findings.fail("repeatable", cause, f"{_SEED} If there is none, try a max_in_flight of 1.")


def _deadlines(probe: ProtocolProbe, limits: Limits, findings: Findings) -> None:
    findings.passed("deadlines")
    for what, took, limit in (
        ("Starting", probe.startup_s, limits.startup_s),
        ("Its slowest reply", probe.slowest_s, limits.timeout_s),
    ):
        if took > limit * (1 - SPARE):
            cause = f"{what} took {took:.1f} s of the {limit:g} s allowed."
            findings.note("deadlines", "warn", cause, "Leave more room: the holdout's machine may be slower.")


def _log(probe: ProtocolProbe, findings: Findings) -> None:
    """A verifier that can't reach its model often says so, and carries on without it."""
    findings.passed("log")
    if symptom := symptom_in(probe.log):
        line, fix = symptom
        findings.note("log", "warn", f"It may be doing without something: {excerpt(line, 200)}", fix)


def _change(
    probe: ProtocolProbe, asked: Sequence[Question], before: Sequence[Any], after: Sequence[Any]
) -> str:
    """The first answer that changed, as a sentence. Nothing if none did."""
    pairs = zip(asked, map(_canonical, before), map(_canonical, after), strict=True)
    changed = [(question, old, new) for question, old, new in pairs if old != new]
    if not changed:
        return ""
    question, old, new = changed[0]
    return (
        f"{len(changed)} of {len(asked)} answers changed: "
        f"{_shown(probe, question)} got {excerpt(old)}, then {excerpt(new)}."
    )


def _canonical(answer: Any) -> str:
    # The order of flags is ignored.
    fields = {
        name: sorted(value) if isinstance(value, list | tuple) else value
        for name, value in to_builtins(answer).items()
    }
    return to_bytes(fields).decode()


def _shown(probe: ProtocolProbe, question: Question) -> str:
    return f'"{excerpt(question[probe.spec.text_param], 60)}"'


def _sentence(clause: str) -> str:
    return f"{clause[0].upper()}{clause[1:]}."
