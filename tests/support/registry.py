"""A real registry, on the loopback of a private engine's network namespace."""

import base64
import json
import subprocess
import time
from contextlib import contextmanager

from support import program

USER, PASSWORD = "team", "open sesame"
_BCRYPT = "$2b$04$QhZLvVsAG97mmkJ42nXfqelp9Xa.SlRktrIbrGCQyeNo81O2N1asC"


class Registry:
    def __init__(self, second, port, folder):
        self._second, self.host, self._folder = second, f"127.0.0.1:{port}", folder

    def run(self, *command):
        """Run a program where it can reach the registry."""
        done = subprocess.run(self._second.inside(list(map(str, command))), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def push(self, source, name, *options):
        """Copy an image, named as skopeo does, and return its reference by digest."""
        digest = self._folder / "digest"
        self.run(
            *(program("skopeo"), "--insecure-policy", "copy", "--dest-tls-verify=false", *options),
            *(
                f"--dest-creds={USER}:{PASSWORD}",
                f"--digestfile={digest}",
                source,
                f"docker://{self.host}/{name}",
            ),
        )
        return f"{self.host}/{name}@{digest.read_text()}"

    def login(self, folder, password=PASSWORD):
        """Write what `docker login` does, and return the folder for DOCKER_CONFIG."""
        secret = base64.b64encode(f"{USER}:{password}".encode()).decode()
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps({"auths": {self.host: {"auth": secret}}}))
        return str(folder)


@contextmanager
def registry(second, port, *, locked=False):
    folder = second.folder / f"registry-{port}"
    folder.mkdir()
    settings = {
        "version": "0.1",
        "storage": {"filesystem": {"rootdirectory": str(folder / "data")}},
        "http": {"addr": f"127.0.0.1:{port}"},
    }
    if locked:
        (folder / "htpasswd").write_text(f"{USER}:{_BCRYPT}\n")
        settings["auth"] = {"htpasswd": {"realm": "tests", "path": str(folder / "htpasswd")}}
    (folder / "config.yml").write_text(json.dumps(settings))
    with (folder / "log").open("wb") as log:
        command = second.inside([program("docker-registry"), "serve", folder / "config.yml"])
        server = subprocess.Popen(command, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 30
        while b"listening on" not in (folder / "log").read_bytes():
            assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()
            time.sleep(0.02)
        yield Registry(second, port, folder)
    finally:
        server.kill()
        server.wait()
