"""Every failure that a user can meet, with its exit status."""

import os


class HarnessError(Exception):
    """One sentence of cause and one of next step."""

    exit_status = 2

    def __init__(self, cause: str, next_step: str = "") -> None:
        super().__init__(cause, next_step)
        self.cause = cause
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.cause} {self.next_step}".strip()


class CheckFailed(HarnessError):
    """A check said no: a signature, an audit, a rehearsal or a gate."""

    exit_status = 1


class BadInput(HarnessError):
    """An option, file, image or passphrase is wrong."""

    exit_status = 2


class NotReady(HarnessError):
    """The machine cannot do the job. Never the verifier's fault."""

    exit_status = 3

    @classmethod
    def unexpected(cls, error: BaseException) -> "NotReady":
        """Name a fault by its kind and place alone: its own message could hold a fixture or a key."""
        if isinstance(error, OSError) and error.errno:
            return cls(f"The system reported: {os.strerror(error.errno)}.", "Put that right and try again.")
        place, frames = "", error.__traceback__
        while frames:
            module = frames.tb_frame.f_globals.get("__name__", "")
            if module.startswith("harness."):
                place = f" in {module}, line {frames.tb_lineno}"
            frames = frames.tb_next
        return cls(
            f"The harness met an unexpected {type(error).__name__}{place}.",
            "Please report this message and the command that led to it.",
        )


class Refused(HarnessError):
    """A policy, budget or agreement forbids the request."""

    exit_status = 4
