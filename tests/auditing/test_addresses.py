"""Every server here is the test's own, on loopback. Other addresses are only ever parsed."""

import shutil
import ssl
import subprocess
import time
from pathlib import Path

import pytest
from urllib3.util import parse_url

import harness
from harness import published, remote
from support import cli_json, program
from support.witnessing import Files, cosign_and_publish, hand_over, serving


@pytest.fixture
def site(ws):
    hand_over(ws, "result.json")
    harness.publish("www/board", workspace=ws)
    return Path("www/board")


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey ed25519 -nodes -days 2 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [program("openssl"), *request.split(), "-keyout", "key.pem", "-out", "cert.pem"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return folder / "cert.pem", context


def answering(path, respond):
    """A server of files, but for the paths that end so."""

    class Handler(Files):
        def do_GET(self):
            respond(self) if self.path.endswith(path) else super().do_GET()

    return Handler


def test_all_three_commands_read_a_site_over_https_whose_certificate_is_trusted(
    ws, witness, site, certificate, monkeypatch
):
    with serving("www", tls=certificate[1]) as server:
        url = f"{server.url}/board"
        with pytest.raises(harness.NotReady, match="CERTIFICATE_VERIFY_FAILED"):
            harness.audit(url, key=ws.public_key)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
        done = harness.witness(url + "/", key=ws.public_key, out="board.cosig", workspace=witness)
        harness.publish(site, cosignatures=["board.cosig"], workspace=ws)
        found = harness.verify("result.json", key=ws.public_key, ledger=url, witnesses=[done.key_file])
        assert found.attestation.fate.ranked and found.existed_by
        compared = cli_json("audit", f"{url}/index.html#top", "--key", ws.public_key)["compared"]
    assert (compared["files"], compared["listed"]) == (
        harness.audit(site, key=ws.public_key).compared.files,
        False,
    )


@pytest.mark.parametrize(
    "name", ["ledger.jsonl", "attestations/000004.json", "attestations/000004.json.tlog-proof", "index.html"]
)
def test_an_edited_or_missing_file_fails_as_it_does_in_a_folder(ws, site, name):
    with serving(site) as server:
        for damage in (lambda path: path.write_bytes(path.read_bytes()[:-40]), Path.unlink):
            damage(site / name)
            with pytest.raises(harness.CheckFailed):
                harness.audit(server.url, key=ws.public_key)


def test_a_rebuild_from_an_address_is_the_same_site(ws, witness, site):
    cosign_and_publish(ws, site, witness)
    with serving(site) as server:
        harness.audit(server.url, key=ws.public_key, scope="ledger", rebuild="copy")
    contents = [
        {p.relative_to(f): p.read_bytes() for p in f.rglob("*") if p.is_file()} for f in (site, Path("copy"))
    ]
    assert contents[0] == contents[1]


def test_a_host_that_answers_every_missing_file_with_its_front_page(ws, site):
    class Handler(Files):
        def send_error(self, *_):
            self.answer(200, (site / "index.html").read_bytes())

    with serving(site, Handler) as server:
        harness.audit(server.url, key=ws.public_key)
        with pytest.raises(harness.BadInput, match="holds no published ledger"):
            harness.audit(f"{server.url}/mistyped", key=ws.public_key)


@pytest.mark.parametrize("at", ["ledger.jsonl", "leaderboard.json"])
def test_a_site_that_is_updated_while_it_is_read_is_not_accused(ws, site, at):
    harness.agree("Second", holdout="main", workspace=ws)
    harness.publish("next", workspace=ws)

    def update(handler):
        shutil.copytree("next", site, dirs_exist_ok=True)
        Files.do_GET(handler)

    with serving(site, answering(at, update)) as server:
        with pytest.raises(harness.NotReady, match="changed while it was being read"):
            harness.audit(server.url, key=ws.public_key)
        assert harness.audit(server.url, key=ws.public_key).ledger.checkpoint.size == 6


def test_redirects_are_followed_but_not_for_ever_nor_out_of_https(ws, site, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate[0]))
    with serving(site) as target:
        onwards = answering("", lambda handler: handler.answer(302, Location=target.url + handler.path))
        with (
            serving(".", onwards, certificate[1]) as server,
            pytest.raises(harness.CheckFailed, match="not HTTPS"),
        ):
            harness.audit(server.url, key=ws.public_key)
        assert not target.asked
        with serving(".", onwards) as server:
            harness.audit(server.url, key=ws.public_key)
    looping = answering("", lambda handler: handler.answer(301, Location="again"))
    with serving(".", looping) as server, pytest.raises(harness.CheckFailed, match="over 5 times"):
        harness.audit(server.url, key=ws.public_key)
    assert len(server.asked) == 6


@pytest.mark.parametrize(
    ("address", "after", "fault"),
    [
        ("http://site.invalid/", None, "plain HTTP"),
        ("http://localhost.invalid/", None, "plain HTTP"),
        ("http://127.0.0.1.invalid/", None, "plain HTTP"),
        ("https://name:secret@site.invalid/", None, "user's name"),
        ("ftp://site.invalid/", None, "not HTTPS"),
        ("https://", None, "malformed"),
        ("https://[::1/", None, "malformed"),
        ("file:///site", "https://site.invalid/", "not HTTPS"),
        ("http://site.invalid/", "http://localhost/", "plain HTTP"),
        ("https://localhost/", "https://site.invalid/", "on this machine"),
        ("https://[::1]/", "https://site.invalid/", "on this machine"),
    ],
)
def test_the_rule_for_addresses(address, after, fault):
    with pytest.raises(harness.CheckFailed if after else harness.BadInput, match=fault) as refusal:
        remote.allowed(address, after=after and parse_url(after))
    assert "secret" not in str(refusal.value)


def test_an_endless_file_and_too_many_bytes_in_all_are_refused(ws, site, monkeypatch):
    def endless(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
        while True:
            handler.wfile.write(b"x" * 65536)

    monkeypatch.setattr(published, "MAX_LEDGER", 1 << 20)
    for name in ("checkpoint", "ledger.jsonl"):
        with (
            serving(site, answering(name, endless)) as server,
            pytest.raises(harness.BadInput, match="than 1 MiB"),
        ):
            harness.audit(server.url, key=ws.public_key)
    monkeypatch.setattr(remote, "TOTAL_BYTES", 30_000)
    with serving(site) as server, pytest.raises(harness.NotReady, match="come to over"):
        harness.audit(server.url, key=ws.public_key)


@pytest.mark.parametrize(
    "start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"], ids=["head", "body"]
)
@pytest.mark.parametrize("limit", ["REPLY_S", "TOTAL_S"])
def test_a_server_that_never_falls_silent_and_never_finishes_is_given_up(ws, monkeypatch, start, limit):
    def drip(handler):
        handler.wfile.write(start)
        for _ in range(500):
            handler.wfile.write(b"x")
            time.sleep(0.01)

    monkeypatch.setattr(remote, limit, 0.2)
    with serving(".", answering("", drip)) as server, pytest.raises(harness.NotReady, match="too slow"):
        harness.audit(server.url, key=ws.public_key)


def test_a_fault_of_the_server_is_not_a_fault_of_the_ledger(ws, site):
    def cut_short(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\n{")
        handler.close_connection = True

    for respond in (lambda handler: handler.answer(503), cut_short):
        with serving(site, answering("000004.json", respond)) as server, pytest.raises(harness.NotReady):
            harness.audit(server.url, key=ws.public_key)
