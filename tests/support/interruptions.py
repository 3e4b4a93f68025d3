"""Stopping a command at each of its writes, by a kill or by a full disk."""

import errno
import itertools
import os
import shutil
import sqlite3

import harness
from harness.custody.freshness import Freshness

WAYS = ["kill", "full disk"]


def interrupted(action, at, way):
    """Run `action` in a child that is stopped at its write number `at`. False if it never got that far."""
    if (child := os.fork()) == 0:
        count, stopped, status = itertools.count(), [], 2

        def stopping(function, error):
            def call(*args, **options):
                if next(count) >= at:
                    stopped.append(True)
                    if way == "kill":
                        os._exit(1)
                    raise error
                return function(*args, **options)

            return call

        full = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        os.fsync, os.replace = stopping(os.fsync, full), stopping(os.replace, full)
        # SQLite writes for itself, so stop just before each commit too.
        Freshness.committing = stopping(Freshness.committing, sqlite3.OperationalError("disk is full"))
        try:
            action()
            status = int(bool(stopped))
        except harness.NotReady:
            status = 1 if stopped else 2
        finally:
            os._exit(status)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status in (0, 1), f"stopped at write {at}, the command failed in another way"
    return bool(status)


def after_each_interruption(template, action, way, another_machine):
    """Copies of the folder `template`, in each of which `action(copy)` was stopped one write later."""
    for at in itertools.count():
        another_machine()
        copy = shutil.copytree(template, template.with_name(f"{template.name}-{at}"))
        if not interrupted(lambda: action(copy), at, way):  # noqa: B023
            assert at > 1
            return
        yield copy
        shutil.rmtree(copy)
