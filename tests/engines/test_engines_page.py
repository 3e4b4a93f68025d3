"""Every claim in the table of engines and image formats names a test that CI runs."""

import ast
import re

import pytest

from support import ROOT

PAGE = (ROOT / "docs/reference/engines.md").read_text()
TABLES = [table.splitlines() for table in re.findall(r"(?:^\|.*\n)+", PAGE, re.M)]
CLAIMS = [row for table in TABLES if table[0].endswith("| Test |") for row in table[2:]]


def named(row):
    return re.findall(r"`(test_\w+)`", row.split("|")[-2])


@pytest.fixture(scope="module")
def defined():
    """For each test that the page names, its path and the marks of its function and its module."""
    wanted, found = {name for row in CLAIMS for name in named(row)}, {}
    for path in (ROOT / "tests").rglob("test_*.py"):
        source = path.read_text()
        if wanted & set(re.findall(r"^def (test_\w+)", source, re.M)):
            module = "".join(re.findall(r"^pytestmark = .*", source, re.M))
            for node in ast.parse(source).body:
                if isinstance(node, ast.FunctionDef):
                    marks = [ast.unparse(each).partition("(")[0] for each in node.decorator_list]
                    found[node.name] = path.relative_to(ROOT), " ".join([module, *marks])
    return found


def test_every_claim_names_a_test_that_ci_runs(defined):
    assert len(CLAIMS) > 20
    assert all(row in CLAIMS for table in TABLES for row in table if "| Works" in row)
    for row in CLAIMS:
        assert named(row), row
        for name in named(row):
            assert not re.search("slow|outside_data|skip|xfail|not_on", defined[name][1]), name


def test_ci_runs_the_first_table_on_every_engine(defined):
    listed = (ROOT / ".ci/engine-tests").read_text().split()
    assert {f"{defined[name][0]}::{name}" for row in TABLES[0][2:] for name in named(row)} <= set(listed)
    assert "\nmake test-engines\n" in (ROOT / ".ci/run").read_text()
    assert "\nENGINES ?= docker-28 podman gvisor\n" in (ROOT / "Makefile").read_text()
