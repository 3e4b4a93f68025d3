"""`attest`: run an image on a public set, and sign its exact figures for the public board."""

from pathlib import Path

from harness import files, published
from harness.custody import organisations, results
from harness.custody.secrecy import guarded
from harness.custody.workspace import Where, Workspace
from harness.errors import BadInput
from harness.evaluation.asking import OnProgress
from harness.evaluation.launch import Placement
from harness.fixtures.columns import ColumnMap
from harness.fixtures.read import read_fixtures
from harness.profile import Limits
from harness.public.attesting import enter_public_run, require_latest, require_public
from harness.public.model_options import ModelSettings, ModelSource
from harness.public.outputs import Outputs
from harness.public.plan import plan_run
from harness.public.run_options import VerifierSource
from harness.public.running import run_plan
from harness.text import clean_name
from harness.trust.attestation import Verified


@guarded
def attest(
    image: files.StrPath,
    *,
    org: str,
    out: files.StrPath,
    fixtures: files.StrPath | None = None,
    task: str | None = None,
    shots: int = 0,
    judge: str | None = None,
    model: files.StrPath | None = None,
    model_url: str | None = None,
    model_settings: ModelSettings | None = None,
    limits: Limits | None = None,
    placement: Placement | None = None,
    encoding: str | None = None,
    columns: ColumnMap | None = None,
    workspace: Where = None,
    on_progress: OnProgress | None = None,
) -> Verified:
    """Run an image on a public set, and sign its exact figures for the public board.

    The attestation says which fixtures the image got right, so `fixtures` must be public.

    Args:
        image: A tag, a digest, `NAME@DIGEST` in a registry, or an archive.
        org: The organisation that the result is listed under.
        out: Where to write the attestation.
        fixtures: A file of public fixtures. Default: the task's public set.
        task: The task's name. Default: that of `fixtures`, or else `verdict`.
        shots: How many worked examples go with each question.
        judge: The image that grades the answers, for a task that has a judge.
        model: The image of a language model, which answers the verifier's `chat` requests.
        model_url: An OpenAI-compatible endpoint to answer them, in place of `model`. The result then says
            that a hosted model was used, and names its host.
        model_settings: The model's limits, and an endpoint's name for it and key. A cache is refused.
        limits: The sandbox's limits.
        placement: Where the containers run, and how many at once. Default: one, on this machine.
        encoding: The text encoding of the input files. Default: it is detected.
        columns: Which columns hold which fields, where the input files use other names.
        workspace: The workspace or its folder. Default: the same as on the command line.
        on_progress: Called with the number of fixtures answered, and their total.

    Returns:
        The signed attestation, which is also entered in the ledger.

    Raises:
        Refused: The fixtures overlap a holdout, the name looks like another in the ledger, or a later
            run has replaced this same result.
        CheckFailed: The image or its judge did not start.
    """
    ws, organisation = Workspace.of(workspace), clean_name(org)
    if model_settings and model_settings.cache is not None:
        raise BadInput("Anyone can write to a cache, so `attest` signs no reply from one.", "Leave it out.")
    published.check_attachment_writable(out)
    with ws.ledger() as ledger:
        keyring = ws.keyring()
        keyring.acting_as([ledger.read().owner])
        organisations.require_distinct(ledger, organisation)
        found = None if fixtures is None else read_fixtures(fixtures, encoding=encoding, columns=columns)
        require_public(ws, ledger.read(), found)
        plan = plan_run(
            VerifierSource(image, None),
            VerifierSource(judge, None),
            fixtures=found,
            task=task,
            shots=shots,
            limits=limits,
            placement=placement,
            model=ModelSource.of(model, model_url, model_settings),
        )
        done = run_plan(plan, Outputs(plan.fixture_set.task), on_progress=on_progress)
        with ledger.write(keyring) as writer:
            require_public(ws, writer.history, found)  # The set may have been sealed during the run.
            name = Path(fixtures).stem if fixtures else "public"
            position, attestation = enter_public_run(writer, done, organisation, name, shots)
        require_latest(ledger, position)
        results.hand_over(ledger, position, out)
    return attestation
