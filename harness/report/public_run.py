"""A public run in plain words."""

from collections.abc import Sequence
from dataclasses import replace

from harness.files import MIB
from harness.public.gates import Gate
from harness.public.record import FaultGroup, Record
from harness.report.attestation import provenance_text
from harness.report.model_usage import model_facts
from harness.report.terminal import columns, render
from harness.tasks.views import Rates, View, percent
from harness.text import excerpt


def facts(record: Record) -> list[tuple[str, str]]:
    origin, score = record.origin, record.score
    part = f" of {origin.set_size:,}" if score["fixtures"] < origin.set_size else ""
    shots = f", {origin.shots}-shot" if origin.shots else ""
    rows = [
        ("Predictions" if origin.verifier.kind == "predictions" else "Verifier", origin.verifier.label),
        ("Config digest", origin.verifier.digest if origin.verifier.kind == "image" else ""),
        ("Judge", origin.judge.label if origin.judge else ""),
        *model_facts(origin.model, origin.model_usage),
        ("Fixtures", f"{score['fixtures']:,}{part} from {origin.set}{shots}"),
        ("Kept", f"{origin.kept:,} answers of an earlier run" if origin.kept else ""),
        ("Labels", provenance_text(score["provenance"])),
        ("Errors", f"{score['errors']:,}" + (", each scored as the worst answer" if score["errors"] else "")),
        ("Sandbox", replace(origin.sandbox, model=None).describe() if origin.sandbox else ""),
        ("Like", origin.like or ""),
        ("Latency", ", ".join(f"{name} {_duration(s)}" for name, s in (record.latency or {}).items())),
        ("Run time", _duration(origin.seconds) if origin.seconds else ""),
        ("Peak memory", f"{origin.peak_memory / MIB:,.0f} MiB" if origin.peak_memory else ""),
        ("Restarts", str(origin.restarts or "")),
    ]
    return [(name, value) for name, value in rows if value]


def standing(record: Record) -> str:
    """Whether the result would be ranked."""
    public, holdout = record.score["unranked"], record.unranked_on_holdout
    if public and holdout:
        return f"Would not be ranked. {public}"
    if holdout:
        return (
            "Would be ranked on a public board, but NOT on a holdout of this size, "
            f"whose gates test the high edge of each count's band. {holdout}"
        )
    if public:
        return f"Would be ranked under that holdout's own gates, but not on a public board. {public}"
    if not record.origin.ranking_gates:
        return "Would be ranked."
    return "Would be ranked, also at the band edges that a holdout's gates test. Its own counts will differ."


def fault_heading(group: FaultGroup) -> str:
    ids = ", ".join(excerpt(name, 40) for name in group.ids[:3]) + (", …" if group.ids[3:] else "")
    return f"{'judge: ' if group.of == 'judge' else ''}{group.fault} × {len(group.ids):,} ({ids})"


def summary(record: Record, gates: Sequence[Gate] = (), show: int = 10) -> str:
    """`show` is how many of the gravest mistakes to quote."""
    verdicts = [f"  {'passed' if gate.passed else 'FAILED'}  {gate.message}" for gate in gates]
    views = record.views
    parts = [
        f"NOT ONE WHOLE RUN. {record.doubt}" if record.doubt else "",
        render(views),
        f"Run\n{columns(facts(record))}",
        _faults(record.faults),
        _mistakes(record, show),
        f"{_recap(views)}{standing(record)}",
        "\n".join(["Gates", *verdicts]) if gates else "",
    ]
    return "\n\n".join(filter(None, parts))


def _recap(views: Sequence[View]) -> str:
    """Repeat the main figures, which have scrolled off the screen by the end of the summary."""
    leading = views[0].rows[:5] if views and isinstance(views[0], Rates) else []
    figures = [f"{excerpt(row.label, 40)} {percent(row.value)}" for row in leading if row.value is not None]
    return f"{' | '.join(figures)}\n" if figures else ""


def _faults(groups: Sequence[FaultGroup]) -> str:
    lines = []
    for group in groups:
        first = [f"    On the first, {excerpt(group.detail, 400)}."] if group.detail else []
        lines += [f"  {fault_heading(group)}", *first, f"    Fix: {group.fix}"]
    return "\n".join(["Faults", *lines]) if lines else ""


def _mistakes(record: Record, show: int) -> str:
    made = record.mistakes
    if not made:
        return ""
    wrong = record.gravest_first
    lines = [f"Mistakes: {', '.join(f'{mistake} × {number:,}' for mistake, number in made.items())}"]
    for entry, case in wrong[:show]:
        where = f"{excerpt(entry.fixture.id, 60)} ({excerpt(case.group, 60)})"
        lines += [
            f"  {case.mistake}: {where}, expected {excerpt(case.expected, 60)}, got {excerpt(case.got, 60)}",
            f"    > {excerpt(case.text, 104)}",
            *([f"    Reason: {excerpt(entry.reason, 300)}"] if entry.reason else []),
            *([f"    Score: {entry.score:g}"] if entry.score is not None else []),
            *([f"    Reply: {excerpt(entry.detail, 300)}"] if entry.detail and not entry.fault else []),
            *([f"    Judge: {excerpt(case.reason, 300)}"] if case.reason else []),
            *([f"    Note: {excerpt(entry.fixture.note, 200)}"] if entry.fixture.note else []),
        ]
    if len(wrong) > show:
        lines.append(f"  {len(wrong) - show:,} more: add --show N, or --out FILE for `harness report`.")
    return "\n".join(lines)


def _duration(seconds: float) -> str:
    return f"{seconds:,.1f} s" if seconds >= 0.9995 else f"{seconds * 1000:.3g} ms"
