"""The command line builds only what its arguments need, and behaves as if it had built everything."""

import pytest
from typer.testing import CliRunner

from harness.cli import application


@pytest.mark.parametrize(
    "line", ["", "--help", "evaluate --help", "ledger export --help", "evaluat", "seal", "--workspace . seal"]
)
def test_the_output_is_that_of_the_whole_application(line):
    whole, part = (
        CliRunner().invoke(each, line.split()) for each in (application(), application(line.split()))
    )
    assert (part.exit_code, part.output) == (whole.exit_code, whole.output)
    assert whole.output


def test_only_the_named_command_is_built():
    part = application(["verify", "result.json"])
    assert ([command.name for command in part.registered_commands], part.registered_groups) == (
        ["verify"],
        [],
    )
    assert len(application().registered_commands) > 1
