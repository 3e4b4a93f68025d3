"""Whatever a verifier sends as a `chat` request, the relay answers or refuses it, and never fails itself."""

import json
from threading import Event

import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.profile import HostedModel, ModelImage, ModelLimits
from harness.runner import wire
from harness.runner.chat import ModelAccess, Relay

LIMITS = ModelLimits(calls=3, tokens=100)
IMAGE = ModelImage("image", "llm", "sha256:" + "0" * 64, LIMITS)
MESSAGES = [{"role": "user", "content": "x" * 36}]  # Ten tokens, by the estimate.
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)
FIELDS = ("max_tokens", "max_completion_tokens", "n", "tools", "stream")
PARAMS = VALUES | st.fixed_dictionaries(
    {"messages": st.just(MESSAGES) | VALUES}, optional=dict.fromkeys(FIELDS, st.integers(-1, 200) | VALUES)
)


class Model:
    def __init__(self, usage=None):
        self.requests, self._usage = [], usage

    def complete(self, request):
        self.requests.append(json.loads(wire.request(1, "chat", request))["params"])
        return {"choices": [{"message": {"content": "y" * 80}}], "usage": self._usage}

    def next_fixture(self):
        pass


def relay_to(model, terms=IMAGE):
    return Relay(ModelAccess(terms, lambda _: model), Event())


def ask(relay, params, *, is_asked=True):
    line = params if isinstance(params, bytes) else json.dumps(params).encode()
    call = wire.call_in(b'{"jsonrpc":"2.0","id":"m1","method":"chat","params":%b}' % line)
    return json.loads(relay.reply_to(call, is_asked=is_asked) or "null")


@given(st.lists(PARAMS, max_size=6), VALUES)
def test_any_request_is_answered_within_the_limits(requests, usage):
    relay = relay_to(model := Model(usage))
    replies = [ask(relay, params) for params in requests]
    assert all(reply["id"] == "m1" and ("result" in reply) != ("error" in reply) for reply in replies)
    assert sum("result" in reply for reply in replies) == len(model.requests) <= LIMITS.calls
    for request in model.requests:
        limits = [request[name] for name in ("max_tokens", "max_completion_tokens") if name in request]
        assert 0 < max(limits) * request.get("n", 1) < LIMITS.tokens


@given(st.binary(max_size=40))
def test_any_line_is_a_request_or_not(junk):
    call = wire.call_in(b'{"id":1,"method":"chat","params":%b}' % junk)
    assert call is None or call.id == 1 or b'"id"' in junk


@pytest.mark.parametrize("inner", [b"[" * 500 + b"]" * 500, b"1e999", b"NaN"])
def test_what_an_encoder_might_choke_on_never_reaches_the_model(inner):
    relay = relay_to(model := Model())
    assert "error" in ask(relay, b'{"messages":[{"content":%b}]}' % inner)
    assert not model.requests


def test_half_a_character_does_not_cost_the_call():
    relay = relay_to(model := Model())
    assert "result" in ask(relay, b'{"messages":[{"content":"a\\ud83d \xff"}]}')
    assert model.requests[0]["messages"] == [{"content": "a? \ufffd"}]


def test_a_reply_is_held_to_what_is_left_and_is_estimated_if_it_reports_no_usage():
    relay = relay_to(model := Model())
    for more in ({}, {"max_completion_tokens": 1000, "n": 2}, {"max_tokens": 5}):
        ask(relay, {"messages": MESSAGES, **more})
    assert [each.get("max_tokens") or each["max_completion_tokens"] for each in model.requests] == [90, 30, 5]
    ask(relay_to(model, HostedModel("hosted", "m", "host", LIMITS)), {"messages": MESSAGES})
    assert "max_tokens" not in model.requests[-1]


def test_a_request_is_refused_between_fixtures_and_where_there_is_no_model():
    assert "only while" in ask(relay_to(Model()), {"messages": MESSAGES}, is_asked=False)["error"]["message"]
    assert "no language model" in ask(Relay(None, Event()), {"messages": MESSAGES})["error"]["message"]


def test_a_flood_of_refused_requests_is_not_answered_for_ever():
    relay = Relay(None, Event())
    assert sum(ask(relay, {}) is not None for _ in range(1000)) == 256


def test_a_reply_that_repeats_its_request_is_no_request():
    assert wire.call_in(b'{"id":1,"method":"chat","params":{}}')
    assert wire.call_in(b'{"id":1,"method":"chat","params":{},"result":{}}') is None
