"""Reading an image's files into memory, in a process of its own."""

import os
import subprocess
import sys

from harness.sandbox import pages


def read(*paths):
    return subprocess.run(
        [sys.executable, "-I", "-S", pages.__file__, *paths], capture_output=True, text=True
    )


def in_memory(path):
    with path.open("rb") as file:
        try:
            return os.preadv(file.fileno(), [bytearray(1)], path.stat().st_size - 1, os.RWF_NOWAIT) == 1
        except BlockingIOError:
            return False


def test_every_file_is_read_to_its_end_and_no_link_or_pipe_is(tmp_path):
    (layer := tmp_path / "layer/deep").mkdir(parents=True)
    small, large, single, outside = layer / "a", layer / "b", tmp_path / "init", tmp_path / "outside"
    for path in small, large, single, outside:
        path.write_bytes(os.urandom(32 << 20 if path == large else 5000))
        pages.drop(str(path))
    (layer / "link").symlink_to(outside)
    os.mkfifo(layer / "pipe")
    assert read(layer.parent, single).returncode == 0
    assert [in_memory(path) for path in (small, large, single, outside)] == [True, True, True, False]


def test_a_failure_names_its_cause_and_no_path(tmp_path):
    done = read(tmp_path / "gone")
    assert (done.returncode, done.stderr) == (1, "No such file or directory\n")
