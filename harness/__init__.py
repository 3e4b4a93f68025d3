"""Evaluate a container on secret data, and sign a result that leaks a bounded number of bits.

Each command of the command line is one function here. They load on first use, to keep start-up short.
"""

from typing import TYPE_CHECKING

from harness.errors import BadInput as BadInput
from harness.errors import CheckFailed as CheckFailed
from harness.errors import HarnessError as HarnessError
from harness.errors import NotReady as NotReady
from harness.errors import Refused as Refused
from harness.version import VERSION

__version__ = VERSION

# Where each public name lives. A test keeps this in step with `_names`, which type checkers read.
_HOMES = {
    "api.agreements": ("accept", "agree", "revoke"),
    "api.attest": ("attest",),
    "api.audit": ("audit",),
    "api.check": ("check",),
    "api.compare": ("compare",),
    "api.custody": ("init", "rotate", "share"),
    "api.demo": ("demo",),
    "api.doctor": ("doctor",),
    "api.evaluate": ("evaluate",),
    "api.evidence": ("evidence",),
    "api.fixture_tools": (
        "check_fixtures",
        "export_fixtures",
        "import_fixtures",
        "review_fixtures",
        "split_fixtures",
    ),
    "api.generate": ("generate_hadith", "generate_quran"),
    "api.grader_agreement": ("kappa",),
    "evaluation.launch": ("Placement",),
    "api.ledger": ("export_attestation", "import_attestation", "list_ledger", "void_run"),
    "api.new": ("new",),
    "public.outputs": ("GateFailed",),
    "api.page": ("write_report",),
    "api.publish": ("publish",),
    "api.run": ("run",),
    "public.saved": ("read_record",),
    "api.score": ("score",),
    "api.sealing": ("Rules", "reseal", "retire", "seal"),
    "api.verify": ("verify",),
    "api.worker": ("worker",),
    "fixtures.read": ("read_fixtures",),
    "profile": ("Limits",),
    "sandbox.build": ("build",),
    "custody.workspace": ("Workspace",),
}

if TYPE_CHECKING:
    from harness._names import *  # noqa: F403
else:

    def __getattr__(name):
        from importlib import import_module

        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"harness.{home}"), name)
        raise AttributeError(f"module 'harness' has no attribute {name!r}")

    def __dir__():
        return [*globals(), *(name for names in _HOMES.values() for name in names)]
