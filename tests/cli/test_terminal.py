"""Tables and the progress bar."""

import io
import sys

import pytest
from typer.main import get_command

import harness
from harness.cli import application
from harness.cli.progress import WAITING_FOR_MOMENT, progress_bar
from harness.report.terminal import columns


def test_a_table_shows_markup_and_escapes_as_text(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "10")
    monkeypatch.setenv("TERM", "dumb")
    rows = [["[bold]a[/] :smile:", "\x1b[2J", ""], ["[/]", "two\nlines", "x" * 200]]
    assert columns(rows).split("\n") == [
        "  [bold]a[/] :smile:  \\x1b[2J",
        "  [/]                 two lines  " + "x" * 200,
    ]


def test_columns_line_up_by_their_width_on_screen():
    assert columns([["日本", "1"], ["e\u0301", "2"], ["", "3"]], "") == "日本  1\ne\u0301     2\n      3"


def test_right_to_left_cells_cannot_reorder_their_neighbours():
    assert columns([["نور", "12"], ["\u202eab", "3"]], "") == "\u200eنور\u200e       12\n\\u202eab  3"


def test_no_rows_make_no_table():
    assert columns([]) == ""


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_there_is_no_progress_off_a_terminal_whatever_the_environment_says(monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TTY_COMPATIBLE", "1")
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    with progress_bar(WAITING_FOR_MOMENT) as on_progress:
        assert on_progress is None
    assert not sys.stderr.getvalue()


@pytest.mark.parametrize(
    ("command", "done", "waits"), [("evaluate", 9, False), ("evaluate", 10, True), ("attest", 10, False)]
)
def test_only_a_fully_answered_holdout_run_says_that_it_waits(monkeypatch, command, done, waits):
    terminal = Terminal()

    def run(image, on_progress, **_):
        assert not terminal.getvalue()  # A passphrase prompt would be here.
        on_progress(1, 10)
        on_progress(done, 10)
        raise harness.Refused("That is far enough.")

    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(harness, command, run)
    monkeypatch.setattr(sys, "stderr", terminal)
    holdout = ["--holdout", "main"] if command == "evaluate" else []
    with pytest.raises(SystemExit, match="4"):
        get_command(application()).main([command, "image", "--org", "A", "--out", "a.json", *holdout])
    assert "1 of 10" in terminal.getvalue()
    assert (WAITING_FOR_MOMENT in terminal.getvalue()) == waits
