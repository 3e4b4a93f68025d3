"""A comparison of several results as a buyer reads it: who is clearly better, and what is unclear."""

from dataclasses import dataclass, replace

from harness import tasks
from harness.public.comparison_group import Basis, Contender, GroupComparison, Outcome
from harness.public.released import figure_text
from harness.public.saved import UNVERIFIED
from harness.report import html, second_runs
from harness.report.terminal import render
from harness.tasks.base import AnyTask
from harness.tasks.comparing import OVERALL
from harness.tasks.views import Rates, Table
from harness.trust.caveats import ERRORS

BASES: dict[Basis, str] = {
    "signed": "signed",
    "paired": "paired test",
    "counts": "by counts",
}
_NAMED = 8


@dataclass(frozen=True, slots=True)
class Findings:
    """What is known on one measure, with the results in the order of their standing."""

    measure: str
    title: str
    clear: list[str]
    unclear: list[str]
    grid: list[list[Outcome | None]]
    """Of each row's result beside each column's."""


def findings(compared: GroupComparison) -> list[Findings]:
    task, names = tasks.get(compared.task), [each.name for each in compared.standings]
    # One that fails a gate can lead on a count and be of no use, as by warning of everything.
    gated = {each.name for each in compared.results if each.counts and not each.ranks}
    fit = [name for name in names if name not in gated or len(names) - len(gated) < 2]
    made = []
    for measure in compared.measures:
        grid = [[compared.outcome(a, b, measure) for b in names] for a in names]
        clear, unclear = [], []
        for at, name in enumerate(fit):
            found = [(other, compared.outcome(name, other, measure)) for other in fit]
            if beaten := [other for other, each in found if each and each.finding == "better"]:
                subject = _fenced(name) + ", which is not ranked," * (name in gated)
                clear.append(f"{subject} {_leads(task, measure)} than {_listed(beaten)}.")
            if level := [other for other, each in found[at + 1 :] if not each or each.finding == "unclear"]:
                unclear.append(f"{_fenced(name)} against {_listed(level)}")
        if not clear and len(fit) > 2:
            unclear = ["no pair differs clearly"]
        made.append(Findings(measure, task.title(measure), clear, unclear, grid))
    return made


def conclusion(compared: GroupComparison) -> list[str]:
    """A heading, and the sentences that qualify it."""
    task, (first, *others) = tasks.get(compared.task), compared.measures
    ranked = [each for each in compared.standings if each.ranks]
    leaders = [each.name for each in ranked if each.ranks and each.ranks.best == 1]
    if not any(each.counts for each in compared.results):
        return [
            "Nothing can be ranked without the attestations.",
            "The findings below are all that was signed.",
        ]
    unranked = [each.name for each in compared.results if not each.ranks]
    left_out = [f"Not ranked: {_listed(unranked)}."] * bool(unranked)
    if not ranked:
        return ["None of these results can be ranked.", "Read the differences below beside the reasons why."]
    if len(ranked) == 1:
        return [f"Only {_fenced(leaders[0])} can be ranked.", *left_out]
    if len(leaders) > 1:
        behind = [each.name for each in ranked if each.name not in leaders]
        return [
            "No result is clearly the best.",
            f"On {task.title(first).lower()}, the evidence leaves {_listed(leaders)} in the running.",
            *[f"Clearly not the best: {_listed(behind)}."] * bool(behind),
            *left_out,
        ]
    [leader] = leaders
    but = []
    for measure in others:
        outcomes = ((each.name, compared.outcome(leader, each.name, measure)) for each in ranked)
        if better := [name for name, found in outcomes if found and found.finding == "worse"]:
            but.append(f"But it is clearly worse than {_listed(better)} on {task.title(measure).lower()}.")
    rest = f"every other{' ranked' * bool(unranked)} result" if len(ranked) > 2 else _fenced(ranked[1].name)
    return [f"{_fenced(leader)} {_leads(task, first)} than {rest}.", *but, *left_out]


def method(compared: GroupComparison) -> str:
    bases = {outcome.basis for pair in compared.pairs for outcome in pair.outcomes.values()}
    first = tasks.get(compared.task).title(compared.measures[0]).lower()
    sentences = {
        "signed": "A signed comparison gives the exact paired test on the stored answers.",
        "paired": "Each pair gets the exact paired test.",
        "counts": f"{'Other pairs get' if 'signed' in bases else 'Each pair gets'} the worst case of the paired "
        "test that the released counts allow, which costs no bits.",
    }
    return " ".join(
        [
            *(text for basis, text in sentences.items() if basis in bases),
            "Each measure is tested at the 5% level, corrected for the number of pairs.",
            f"Possible ranks go by {first}.",
        ]
    )


def group_text(compared: GroupComparison) -> str:
    task, found = tasks.get(compared.task), findings(compared)
    shown = [name for name in task.headline if any(name in each.figures for each in compared.results)]
    rows = [
        [str(each.ranks or "-"), each.name, *(_figure(each, name) for name in shown)]
        for each in compared.standings
    ]
    table = Table(f"On {compared.on}", ["possible ranks", "", *map(task.title, shown)], rows)
    unclear = [f"{each.title}: {'; '.join(each.unclear)}." for each in found if each.unclear]
    parts = [
        "\n".join(compared.notes),
        " ".join(conclusion(compared)),
        "\n".join(
            f"{each.name}: {second_runs.mark(each.second_runs)}."
            for each in compared.results
            if each.second_runs
        ),
        render([table]),
        _section(
            "Not ranked", [f"{each.name}: {each.unranked}" for each in compared.results if each.unranked]
        ),
        _section("Clearly better", [line for each in found for line in each.clear] or ["None."]),
        _section("Unclear", unclear),
        render(compared.views),
        method(compared),
        _section("What this does not show", compared.limits),
    ]
    return "\n\n".join(filter(None, parts))


def group_page(compared: GroupComparison) -> bytes:
    task, standings = tasks.get(compared.task), compared.standings
    charts = [
        Rates(task.title(name), rows)
        for name in task.headline
        if (
            rows := [
                replace(each.figures[name], label=each.name) for each in standings if name in each.figures
            ]
        )
    ]
    return html.page(
        "report_group.html",
        styles=["report_group.css"],
        compared=compared,
        standings=standings,
        conclusion=conclusion(compared),
        findings=findings(compared),
        method=method(compared),
        charts=charts,
        bases=BASES,
        fenced=_fenced,
        second_mark=second_runs.mark,
        unverified=UNVERIFIED,
        cautions=[note for note in compared.notes if note != ERRORS and " signed by " not in note],
    ).encode()


def _leads(task: AnyTask, measure: str) -> str:
    if measure == OVERALL:
        return "is clearly more often correct"
    return f"has clearly fewer {task.title(measure).lower()}"


def _figure(result: Contender, name: str) -> str:
    rate = result.figures.get(name)
    return "-" if rate is None else figure_text(rate)


def _fenced(name: str) -> str:
    """A right-to-left name must not draw the names next to it into its own order."""
    return name if name.isascii() else f"\u200e{name}\u200e"


def _listed(names: list[str]) -> str:
    shown = [_fenced(name) for name in names[:_NAMED]] + [f"{len(names) - _NAMED} more"] * (
        len(names) > _NAMED
    )
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _section(title: str, lines: list[str]) -> str:
    return "\n".join([title, *(f"  - {line}" for line in lines)]) if lines else ""
