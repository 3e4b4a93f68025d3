"""Whether stored answers can stand on a later edition. The ledger's replay asks this of every rescore."""

from harness.trust.statements import Manifest


def obstacle(before: Manifest, after: Manifest) -> str | None:
    """Why answers given under `before` can't be scored under `after`, as far as two manifests can show.

    Only a key holder can tell whether a fixture was reworded, or is now asked with other examples.
    """
    if (before.task, before.sample) != (after.task, after.sample):
        return "the task or the sample mark has changed"
    if after.fixtures > before.fixtures:
        return "fixtures were added"
    judges = [manifest.policy.judge and manifest.policy.judge.digest for manifest in (before, after)]
    if judges[0] != judges[1]:
        return "the judge has changed"
    return None
