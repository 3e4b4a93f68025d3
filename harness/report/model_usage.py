"""A public run's language model, and what was asked of it, in plain words."""

from harness.profile import HostedModel, ModelImage
from harness.runner.chat import Usage


def model_facts(model: ModelImage | HostedModel | None, usage: Usage | None) -> list[tuple[str, str]]:
    if not model:
        return []
    rows = [("Model", model.label)]
    if not usage or not (usage.calls or usage.refused):
        return [*rows, ("Model calls", "none")]
    notes = [f"at most {usage.most_calls:,} of the {model.limits.calls:,} allowed for a fixture"]
    if usage.cached:
        notes.append(f"{usage.cached:,} from the cache")
    if usage.refused:
        notes.append(f"{usage.refused:,} more were refused")
    tokens = (
        f"{usage.prompt_tokens:,} in and {usage.completion_tokens:,} out; "
        f"at most {usage.most_tokens:,} of the {model.limits.tokens:,} allowed for a fixture"
    )
    return [*rows, ("Model calls", "; ".join([f"{usage.calls:,}", *notes])), ("Model tokens", tokens)]
