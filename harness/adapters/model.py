"""A model behind a chat-completions API: what it is sent, and when its words count as a result."""

import json
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

from harness.adapters.completions import Completion, Unavailable, quote, read_completion
from harness.adapters.prompts import chat
from harness.tasks.chat import Chat, Json

REASONING_TOKENS = 16_000
"""A reasoning model's default limit, which its thoughts count against."""

Post = Callable[[Json], tuple[int, bytes]]
"""Sends a request's body, and returns the reply's status and body. It may raise Unavailable."""

_REJECTED = (400, 413, 422)
_LIMITS = ("max_tokens", "max_completion_tokens")
_TOO_LONG = re.compile(r"context.{0,10}(length|size|window)|(prompt|input) is too long", re.I)
_FILTERED = re.compile(r"content.?(filter|policy|management)|invalid_prompt", re.I)
_STANDARD_FIELDS = frozenset(
    """messages max_tokens max_completion_tokens temperature top_p top_k seed stop n frequency_penalty
    presence_penalty logit_bias logprobs top_logprobs response_format tools tool_choice parallel_tool_calls
    reasoning_effort""".split()  # noqa: SIM905
)


class BadRequest(Exception):
    """The model's server turned down a verifier's `chat` request."""


class NoAnswer(Exception):
    """The model gave no usable answer to this one question."""


@dataclass
class Model:
    post: Post
    name: str
    max_tokens: int | None = None
    constrain: bool = False
    extra: Json = field(default_factory=dict)
    _reasons: bool = field(default=False, init=False)
    _unlimited: bool = field(default=False, init=False)
    _unsupported: set[str] = field(default_factory=set, init=False)

    def probe(self) -> None:
        """Find a wrong address, key or name before any question, and learn whether the model reasons."""
        asked = Chat([{"role": "user", "content": "Reply: OK"}], 16, lambda _: {})
        try:
            if self._complete(asked).reasoned:
                self._reasons = True
        except NoAnswer as error:
            raise Unavailable(str(error)) from None

    def result(self, method: str, params: Json) -> Json:
        asked = chat(method, params, constrain=self.constrain)
        said = self._complete(asked)
        words = f" It had said: {quote(said.text, 120)}" if said.text else ""
        if said.ending == "filtered":
            raise NoAnswer(f"The endpoint's content filter stopped the reply (content_filter).{words}")
        if said.ending == "cut off":
            reasoned = said.reasoned or self._reasons
            if not reasoned and (result := asked.read_start(said.text)):
                if asked.cut_off_note:
                    note(asked.cut_off_note)
                return result
            raise NoAnswer(f"The reply was cut off at its token limit (length). Raise --max-tokens.{words}")
        try:
            result = asked.read(said.text)
        except ValueError as error:
            raise NoAnswer(f"The model's reply is unclear, as {error}: {quote(said.text, 160)}") from None
        if asked.empty and result == asked.empty[0]:
            note(f"{asked.empty[1]}: {quote(said.text) or '(empty)'}")
            result["said"] = quote(said.text, 200)
        return result

    def chat(self, request: Json) -> Json:
        """The completion for a verifier's own request, when this is a run's `--model`."""
        # A server's own fields, such as llama.cpp's n_predict, could override the harness's limit on tokens.
        body = {name: value for name, value in request.items() if name in _STANDARD_FIELDS}
        limits = [body.pop(name) for name in _LIMITS if name in body]
        body |= {"max_tokens": min(limits)} if limits else {}
        status, reply = self.post({"temperature": 0, **body, "model": self.name})
        if status == 200:
            return dict(json.loads(reply.decode(errors="replace")))
        answered = f"HTTP {status}: {quote(reply[:8192])}"
        raise BadRequest(answered) if status in _REJECTED else Unavailable(answered)

    def _complete(self, asked: Chat) -> Completion:
        while True:
            body = self._body(asked)
            status, reply = self.post(body)
            if status == 200:
                return read_completion(reply)
            said = reply[:8192].decode(errors="replace")
            answered = f"The endpoint answered HTTP {status}: {quote(said)}"
            if status not in _REJECTED:
                raise Unavailable(answered)
            if _FILTERED.search(said):
                raise NoAnswer(f"A content filter refused the question. {answered}")
            if self._lifts_limit(body, said):
                continue
            if _TOO_LONG.search(said):
                raise NoAnswer(f"The question is too long for the model. {answered}")
            if not self._does_without(body, said):
                raise Unavailable(answered)

    def _body(self, asked: Chat) -> Json:
        default = REASONING_TOKENS if self._reasons else asked.max_tokens
        limit = max(self.max_tokens or default, asked.least_tokens)
        renamed = "max_tokens" in self._unsupported or self.extra.get("max_completion_tokens")
        body: Json = {"model": self.name, "messages": asked.messages, "temperature": 0}
        body["max_completion_tokens" if renamed else "max_tokens"] = None if self._unlimited else limit
        if asked.fields:
            schema = {"type": "object", "properties": asked.fields, "required": list(asked.fields)}
            named = {"name": "reply", "strict": True, "schema": schema | {"additionalProperties": False}}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        supported = {name: value for name, value in body.items() if name not in self._unsupported}
        return {name: value for name, value in (supported | self.extra).items() if value is not None}

    def _lifts_limit(self, body: Json, complaint: str) -> bool:
        """The default for reasoning may be more than a small model allows. Its own limit then applies."""
        ours = not self.max_tokens and any(
            body.get(name) == REASONING_TOKENS for name in {*_LIMITS} - {*self.extra}
        )
        if ours and (_TOO_LONG.search(complaint) or re.search(r"max_\w*tokens", complaint)):
            self._unlimited = True
            return True
        return False

    def _does_without(self, body: Json, complaint: str) -> bool:
        """Stop sending the field that the endpoint rejected, unless the user asked for it."""
        fallbacks = {
            "max_tokens": ("max_completion_tokens", "max_completion_tokens is sent in its place"),
            "temperature": ("temperature", "it is left out, and answers may vary from run to run"),
        }
        if not self.constrain:
            fallbacks["response_format"] = ("response_format|json_schema", "the prompt alone asks for JSON")
        for name, (sign, outcome) in fallbacks.items():
            if name in body and name not in self.extra and re.search(sign, complaint, re.I):
                if name not in self._unsupported:
                    note(f"The endpoint rejects {name}, so {outcome}.")
                self._unsupported.add(name)
                self._reasons |= name != "response_format"
                return True
        return False


def note(text: str) -> None:
    """A line for the log, which a public run shows. One write, as several threads may call at once."""
    sys.stderr.write(text + "\n")
