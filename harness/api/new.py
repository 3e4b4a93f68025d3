"""`new`: a working candidate to start from."""

from harness import files, tasks
from harness.kit.starters import Starter, write_starter


def new(
    folder: files.StrPath, *, lang: str = "python", task: str = tasks.DEFAULT, http: bool = False
) -> Starter:
    """Write a small working verifier to start from, with its Dockerfile and tests.

    Args:
        folder: A new or empty folder.
        lang: `python`, `node` or `go`.
        task: The task that the verifier answers.
        http: Write an adapter that forwards each request to an HTTP service in the same image.

    Returns:
        The files that were written, and a tag for the image.

    Raises:
        BadInput: The folder is not empty, or there is no such starter.
    """
    return write_starter(folder, lang, task, http=http)
