"""A chat completion, as the various OpenAI-compatible endpoints send it. No I/O."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

Ending = Literal["finished", "cut off", "filtered"]

_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_length", "model_context_window_exceeded")
_FILTERED = (
    "content_filter",
    "safety",
    "recitation",
    "prohibited_content",
    "blocklist",
    "refusal",
    "sensitive",
)
_BROKEN = ("error", "abort", "insufficient_system_resource")
_THOUGHT_BEGINS = re.compile(r"\s*(?:<(?:think|thinking|thought|reasoning)>|\[THINK\])", re.I)
_THOUGHT_ENDS = re.compile(r"</(?:think|thinking|thought|reasoning)>|\[/THINK\]", re.I)


class Unavailable(Exception):
    """The endpoint failed, which says nothing about the model."""


@dataclass(frozen=True)
class Completion:
    text: str
    """The model's words, less any reasoning."""
    ending: Ending
    reasoned: bool


def read_completion(body: bytes) -> Completion:
    try:
        reply = json.loads(body)
        first = reply["choices"][0]
        message, finish = first.get("message") or {}, str(first.get("finish_reason")).lower()
        if finish in _BROKEN or first.get("error") or reply.get("error"):
            raise Unavailable(f"The endpoint broke off its reply: {quote(body)}")
        if not message and finish not in _FILTERED:
            raise LookupError
        whole = _words(message.get("content")) or _words(message.get("refusal"))
        details = (reply.get("usage") or {}).get("completion_tokens_details") or {}
        hidden = (
            message.get("reasoning_content") or message.get("reasoning") or details.get("reasoning_tokens")
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise Unavailable(f"The endpoint's reply is not a chat completion: {quote(body)}") from None
    # Some chat templates put the opening tag in the prompt, so that only the closing one comes back.
    text = _THOUGHT_ENDS.split(whole, maxsplit=1)[-1]
    while _THOUGHT_BEGINS.match(text):
        text = "".join(_THOUGHT_ENDS.split(text, maxsplit=1)[1:])
    ending: Ending = "cut off" if finish in _CUT_OFF else "filtered" if finish in _FILTERED else "finished"
    # A reply that used up its tokens and has no text must have spent them on reasoning.
    return Completion(
        text.strip(), ending, bool(hidden) or text != whole or (ending == "cut off" and not whole)
    )


def quote(said: str | bytes, width: int = 300) -> str:
    """Someone else's text on one line. A long text keeps both ends, since a model's answer often comes last."""
    line = " ".join((said.decode(errors="replace") if isinstance(said, bytes) else said).split())
    return line if len(line) <= width else f"{line[: width // 2]} … {line[-width // 2 :]}"


def _words(content: Any) -> str:
    if isinstance(content, list):
        return "".join(map(_words, content))
    if isinstance(content, dict):
        spoken = content.get("type", "text") in ("text", "output_text", "refusal") and not content.get(
            "thought"
        )
        return _words(content.get("text") or content.get("refusal")) if spoken else ""
    if isinstance(content, str | None):
        return content or ""
    raise TypeError
