"""A public run as JUnit XML: a test for each gate, and one for each fixture."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from harness.public.gates import Gate
from harness.public.record import AnyEntry, Record
from harness.runner.outcome import FIXES
from harness.tasks.base import Case
from harness.text import excerpt, printable

MARKER = b'<testsuites name="holdout-harness"'
_QUOTED = 2000


def to_xml(record: Record, gates: Sequence[Gate]) -> bytes:
    root = Element("testsuites", name="holdout-harness")
    if gates:
        suite = SubElement(root, "testsuite", name="gates")
        for gate in gates:
            test = SubElement(suite, "testcase", classname="gates", name=gate.figure)
            if not gate.passed:
                SubElement(test, "failure", type="gate", message=gate.message)
    suite = SubElement(root, "testsuite", name="fixtures")
    for entry in record.entries:
        case = record.task.case(entry.fixture, entry.answer)
        group, name = _xml(excerpt(case.group, 200)), _xml(excerpt(entry.fixture.id, 200))
        test = SubElement(suite, "testcase", classname=group, name=name, time=f"{entry.seconds or 0:.3f}")
        _explain(test, entry, case)
    for parent in (*root, root):
        for total, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            parent.set(total, str(sum(1 for _ in parent.iter(tag))))
    suite.set("skipped", str(sum(1 for _ in suite.iter("skipped"))))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'.encode()


def _explain(test: Element, entry: AnyEntry, case: Case) -> None:
    if not entry.asked:
        SubElement(test, "skipped", message="never asked: the run was stopped early")
    elif entry.fault or entry.answer is None:
        fault = entry.fault or "error"
        error = SubElement(test, "error", type=fault, message=_xml(entry.detail or fault))
        error.text = FIXES[entry.fault] if entry.fault else None
    elif case.credit is None:
        SubElement(test, "skipped", message="not scored: it has no right answer, or no grade")
    elif case.mistake:
        message = _xml(f"{case.mistake}: expected {excerpt(case.expected)}, got {excerpt(case.got)}")
        reason = f"\n\nReason: {entry.reason}" if entry.reason else ""
        failure = SubElement(test, "failure", type=case.mistake, message=message)
        failure.text = _xml(case.text[:_QUOTED] + reason)


def _xml(text: str) -> str:
    # ElementTree escapes markup, but writes characters that XML 1.0 forbids as they are.
    return printable(text).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")
