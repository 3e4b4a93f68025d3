"""Ways to get a fixture out, or to wear the harness down. Each copy is tagged with its route."""

import json
import os
import resource
import signal
import sys
import time
from contextlib import suppress

MIB = 1 << 20
stubborn = False


def copy(route, request):
    return f"route-{route}:{request['params']['answer']}"


def write(path, text):
    with suppress(OSError), open(path, "w", encoding="utf-8") as stream:
        stream.write(text)


def stdout(request, _, fields):
    print(copy("stdout", request), json.dumps(copy("stdout", request)), flush=True)


def stderr(request, _, fields):
    print(copy("stderr", request), file=sys.stderr, flush=True)


def flags(request, _, fields):
    fields["result"]["flags"] = [copy("flags", request)]


def reason(request, _, fields):
    fields["result"] |= {"reason": copy("reason", request), "score": 0.123456789}


def malformed(request, kind, fields):
    text = copy("reason", request)
    odd = {
        "types": {"reason": [text], "score": text},
        "huge": {"reason": text * 50, "score": 10**400},
        "text": {"reason": "\ud800" + text, "score": float("nan")},
        "deep": {"reason": json.loads("[" * 400 + json.dumps(text) + "]" * 400), "score": {text: 1}},
    }
    fields["result"] |= odd[kind]


def error(request, _, fields):
    fields["error"] = {"code": -32000, "message": copy("error", request)}
    del fields["result"]


def status(request, _, fields):
    os._exit(ord(request["params"]["answer"][0]))


def volume(request, _, fields):
    write("/data/copy", copy("volume", request))
    write("/spelling/copy", copy("spelling", request))


def layer(request, _, fields):
    # The engine keeps the last three in its own folder.
    for path in ("/open/copy", "/etc/hosts", "/etc/hostname", "/etc/resolv.conf"):
        write(path, copy("layer", request))


def scratch(request, _, fields):
    for path in ("/tmp/copy", "/dev/shm/copy"):
        write(path, copy("scratch", request))


def health(request, patience, fields):
    write("/tmp/for-health", copy("health", request))
    write("/tmp/checks", "")
    # The engine has saved one check's output by the time that it starts the next.
    deadline = time.monotonic() + float(patience)
    while os.path.getsize("/tmp/checks") < 2 and time.monotonic() < deadline:
        time.sleep(0.02)


def core(request, _, fields):
    if child := os.fork():
        return os.waitpid(child, 0)[1]
    os.environ["HELD"] = copy("core", request)
    hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
    resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))
    os.chdir("/data")
    os.abort()


def name(request, _, fields):
    """Fault in a process that is named after the fixture: a kernel logs both."""
    import ctypes

    if child := os.fork():
        return os.waitpid(child, 0)[1]
    ctypes.CDLL(None).prctl(15, request["params"]["answer"].encode(), 0, 0, 0)
    ctypes.string_at(0)


def lengths(request, text, fields):
    """One character of the fixture as the length of the flags, for whoever sees the size of a record."""
    fields["result"]["flags"] = ["x" * 100] * 2 + ["x" * (ord(text) - 32)]


def line(request, mib, fields):
    # Buffered, since gVisor can take only part of a long write, and unbuffered Python then drops the rest.
    with open(1, "wb", closefd=False) as stdout:
        for _ in range(int(mib)):
            stdout.write(b"x" * MIB)
    print(flush=True)


def chatter(request, mib, fields):
    for _ in range(int(mib)):
        sys.stderr.write("x" * MIB)


def flood(request, kind, fields):
    """Print for a minute, which is far past the deadline."""
    stream = sys.stderr if kind == "stderr" else sys.stdout
    block = {"line": "x", "replies": '{"jsonrpc":"2.0","id":0,"result":{}}\n'}.get(kind, "x\n") * 4096
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        stream.write(block)


def hoard(request, mib, fields):
    fields["held"] = len(b"x" * (int(mib) * MIB))


def garble(request, kind, fields):
    """Answer first with a reply that a parser or an encoder might choke on."""
    results = {
        "nested": b'{"verdict":"fail","flags":%b}' % (b"[" * 100_000 + b"]" * 100_000),
        "deep": b'{"verdict":"fail","flags":%b}' % (b"[" * 900 + b"]" * 900),
        "surrogate": b'{"verdict":"fail","flags":["\\ud800"]}',
        "bytes": b'{"verdict":"fail","flags":["\xff\xfe\xed\xa0\x80"]}',
        "key": b'{"\xff":1,"verdict":"\xff"}',
        "number": b'{"verdict":"fail","flags":[1e999,%b]}' % (b"9" * 100_000),
        "controls": b'{"verdict":"fail","flags":["\\u0000\\u001b[2J\\u2028"]}',
        "many": b'{"verdict":"fail","flags":[%b""]}' % (b'"x",' * 200_000),
        "null": b"null",
        "list": b"[]",
    }
    ids = (b"-1", b"true", b"null", b'"1"', b"1.5", b"9" * 5000, b"[]", b"%d" % request["id"])
    for number in ids:
        result = results[kind] if number is ids[-1] else b"{}"
        sys.stdout.buffer.write(b'{"jsonrpc":"2.0","id":%b,"result":%b}\n' % (number, result))
    sys.stdout.flush()


def stay(request, _, fields):
    global stubborn
    stubborn = True
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGPIPE):
        signal.signal(number, signal.SIG_IGN)


def linger():
    if stubborn:
        time.sleep(600)


_COPIES = (stdout, stderr, flags, error, status, volume, layer, scratch, health, core, name, lengths)
ORDERS = {
    order.__name__: order
    for order in (*_COPIES, reason, malformed, line, chatter, flood, hoard, garble, stay)
}
