"""Output on a terminal fits its width, and output to a pipe keeps whole lines."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.cli import output
from harness.report import terminal
from harness.report.fitting import cells, fitted

WORDS = st.sampled_from(["a", "budget", "sha256:0157f2077626", "يَأْتِيهِ", "検証", "-", ">", " ", "   "])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(WORDS, max_size=60), st.integers(30, 120))
def test_every_word_is_kept_and_every_line_fits(words, width):
    line = " ".join(words)
    shown = fitted(line, width)
    assert shown.split() == line.split()
    assert all(cells(part.rstrip()) <= width for part in shown.split("\n") if len(part.split()) > 1)


def test_a_value_hangs_beside_its_label_and_a_bullet_beside_its_dash():
    text = "  Sandbox  network none, read-only root, 4096 MiB, 2 CPUs\n"
    text += "  - The operator ran it honestly, or so the file says."
    assert fitted(text, 44).split("\n") == [
        "  Sandbox  network none, read-only root,",
        "           4096 MiB, 2 CPUs",
        "  - The operator ran it honestly, or so the",
        "    file says.",
    ]


def test_a_command_stays_whole():
    command = "harness reseal --name spring --budget-bits 2000"
    assert f"\n`{command}`." in fitted(f"To make room, use `{command}`.", 40)
    assert fitted(f"  {command}", 40) == f"  {command}"


@pytest.mark.parametrize(("width", "parts"), [(None, 1), (200, 1), (50, 2)])
def test_a_wide_table_is_cut_into_parts_that_repeat_the_first_column(monkeypatch, width, parts):
    monkeypatch.setattr(terminal, "width_of", lambda _: width)
    rows = [["entry", *(f"heading {n}" for n in range(6))], ["3", *(f"cell{n}" for n in range(6))]]
    shown = terminal.columns(rows)
    assert shown.count("entry") == parts
    assert all(shown.count(f"cell{n}") == 1 for n in range(6))
    assert max(map(len, shown.split("\n"))) <= (width or 200)


def test_a_pipe_gets_whole_lines(capsys):
    output.say("word " * 100)
    assert capsys.readouterr().out.count("\n") == 1
