"""The sandbox's variables and its stand-ins for /proc, as real libraries and runtimes meet them."""

import importlib.util
import json
import os
import subprocess
from pathlib import Path

import pytest

from harness.profile import Limits, Profile
from harness.sandbox import cleanup, hardening
from harness.sandbox.base_image import node_base
from harness.sandbox.images import resolve
from support import need, program

ONE_CPU = Profile(Limits(cpus=0.8, memory_mb=512))
GPU_CHOICES = [
    "NVIDIA_VISIBLE_DEVICES=0",
    "NVIDIA_VISIBLE_DEVICES=all",
    "NVIDIA_DRIVER_CAPABILITIES=all",
    "NVIDIA_MIG_CONFIG_DEVICES=all",
    "DOCKER_RESOURCE_GPU=0",
    "AMD_VISIBLE_DEVICES=all",
]
NARROWING = ["CUDA_VISIBLE_DEVICES=0", "NVIDIA_REQUIRE_CUDA=cuda>=12"]
PRINT_ENVIRONMENT = ["python3", "-c", "import json, os; print(json.dumps(dict(os.environ)))"]


def output(engine, image, command=None, *, lend=(), without=(), profile=ONE_CPU):
    """The last line that a command prints in the sandbox, as JSON. `lend` names host folders to mount."""
    settings = hardening.settings(resolve(engine, image), profile, cleanup.labels(), engine)
    settings["Env"] = [entry for entry in settings["Env"] if not entry.startswith(without)]
    settings["HostConfig"]["Binds"] = [f"{folder}:{folder}:ro" for folder in {*map(str, lend)}]
    container = engine.create_container_from_config(settings | {"Entrypoint": command, "OpenStdin": False})[
        "Id"
    ]
    try:
        stream = engine.attach(container, stream=True, demux=True)
        engine.start(container)
        stdout, stderr = (b"".join(filter(None, parts)) for parts in zip(*stream, strict=True))
        assert engine.wait(container)["StatusCode"] == 0, stderr
        return json.loads(stdout.splitlines()[-1])
    finally:
        cleanup.remove(engine, container)


@pytest.fixture
def python_with(engine, puppet):
    """Run Python source in the sandbox, with packages lent from this environment."""

    def run(source, *packages, **options):
        found = [need(importlib.util.find_spec(name), f"the package {name}") for name in packages]
        folders = [str(Path(spec.origin).parents[1]) for spec in found]
        command = ["python3", "-c", f"import json, os, sys; sys.path += {folders}\n{source}"]
        return output(engine, puppet, command, lend=folders, **options)

    return run


@pytest.fixture
def several_cores(engine):
    need(engine.info()["NCPU"] > 1, "more than one core")


def test_an_image_cannot_choose_its_gpus(engine, make_image):
    image = make_image({"app/": b""}, PRINT_ENVIRONMENT, Env=GPU_CHOICES + NARROWING)
    seen = {f"{name}={value}" for name, value in output(engine, image).items()}
    assert seen & {*GPU_CHOICES, *NARROWING} == set(NARROWING)
    assert "NVIDIA_VISIBLE_DEVICES=void" in seen


@pytest.mark.parametrize("gpus", [None, "device=1"])
def test_a_choice_of_gpus_that_survives_is_noticed(engine, make_image, gpus):
    image = resolve(engine, make_image({"app/": b""}, PRINT_ENVIRONMENT, Env=GPU_CHOICES))
    asked = hardening.settings(image, Profile(Limits(cpus=1), gpus=gpus), cleanup.labels())

    def differences(sent):
        container = engine.create_container_from_config(sent)["Id"]
        try:
            return hardening.differences(asked, engine.inspect_container(container))
        finally:
            cleanup.remove(engine, container)

    assert differences(asked) == []
    assert {entry.partition("=")[0] for entry in GPU_CHOICES} < set(differences(asked | {"Env": []}))
    requests = [*asked["HostConfig"].get("DeviceRequests", ()), {"Count": -1, "Capabilities": [["gpu"]]}]
    extra = asked | {"HostConfig": asked["HostConfig"] | {"DeviceRequests": requests}}
    assert differences(extra) == ["DeviceRequests"]


def test_an_images_own_thread_count_and_java_options_stay(engine, make_image):
    image = make_image(
        {"app/": b""}, PRINT_ENVIRONMENT, Env=["OMP_NUM_THREADS=7", "JAVA_TOOL_OPTIONS=-Xss2m"]
    )
    seen = output(engine, image)
    assert (seen["OMP_NUM_THREADS"], seen.get("OPENBLAS_NUM_THREADS"), seen["GOMAXPROCS"]) == ("7", None, "1")
    assert seen["JAVA_TOOL_OPTIONS"].endswith(" -Xss2m")


def test_case_37_numpy_sizes_its_pool_by_the_limit(python_with, several_cores):
    source = (
        "import numpy; numpy.ones((99, 99)) @ numpy.ones((99, 99)); print(len(os.listdir('/proc/self/task')))"
    )
    assert python_with(source, "numpy") == 1
    assert python_with(source, "numpy", without=("OMP_", "OPENBLAS_")) > 1


def test_psutil_reads_the_stand_ins(engine, python_with):
    source = """
import psutil
me = psutil.Process()
me.memory_info(), me.cpu_percent(0.01), me.create_time(), psutil.cpu_percent(0.01), psutil.cpu_freq()
psutil.swap_memory(), psutil.cpu_stats(), psutil.getloadavg(), psutil.boot_time(), psutil.net_if_stats()
psutil.disk_io_counters(), psutil.sensors_temperatures(), me.as_dict()
print([psutil.virtual_memory().total, len(psutil.cpu_times(True)), psutil.cpu_count(), psutil.cpu_count(False)])
"""
    memory, listed, logical, physical = python_with(source, "psutil")
    info = engine.info()
    assert (memory, listed, logical) == (info["MemTotal"], info["NCPU"], info["NCPU"]) and physical >= 1


@pytest.mark.slow
def test_case_37_onnx_runtime_sizes_its_pool_by_the_limit(python_with, several_cores):
    need(importlib.util.find_spec("onnxruntime"), "the package onnxruntime")
    source = """
import numpy, onnxruntime, onnxruntime.datasets
before = len(os.listdir('/proc/self/task'))
session = onnxruntime.InferenceSession(onnxruntime.datasets.get_example('sigmoid.onnx'))
assert session.run(None, {'x': numpy.zeros((3, 4, 5), 'float32')})[0].mean() == 0.5
print(len(os.listdir('/proc/self/task')) - before)
"""
    assert python_with(source, "numpy", "onnxruntime") == 0
    assert python_with(source, "numpy", "onnxruntime", without=("ORT_",)) > 0


@pytest.mark.slow
def test_node_reads_the_stand_ins(engine):
    program("node")
    script = "const os = require('os'); os.uptime(); console.log(`[${os.cpus().length}, ${os.totalmem()}]`)"
    container = engine.create_container(node_base(engine), ["node"], network_disabled=True)["Id"]
    image = engine.commit(container)["Id"]
    try:
        info = engine.info()
        assert output(engine, image, ["node", "-e", script]) == [info["NCPU"], info["MemTotal"]]
    finally:
        cleanup.remove(engine, container)
        engine.remove_image(image)


@pytest.mark.slow
def test_case_37_go_sizes_its_pool_by_the_limit(engine, make_image, several_cores, tmp_path):
    source = 'package main\nimport ("fmt"; "runtime")\nfunc main() { fmt.Println(runtime.GOMAXPROCS(0)) }\n'
    (tmp_path / "main.go").write_text(source)
    build = [program("go"), "build", "-o", "main", "main.go"]
    subprocess.run(build, cwd=tmp_path, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
    image = make_image({"main": (tmp_path / "main").read_bytes()}, ["/main"])
    assert output(engine, image) == 1
    assert output(engine, image, without=("GOMAXPROCS",)) > 1


@pytest.mark.slow
@pytest.mark.parametrize("home", [None, '/opt/a "quoted" user\'s home'])
def test_case_38_java_has_a_home_a_name_and_the_cpu_limit(engine, make_image, home):
    java = Path(program("javac")).resolve().with_name("java")
    source = b"""
class Main { public static void main(String[] arguments) {
    System.out.printf("[\\"%s\\", \\"%s\\", %d]%n", System.getProperty("user.home").replace("\\"", "\\\\\\""),
        System.getProperty("user.name"), Runtime.getRuntime().availableProcessors());
} }"""
    entries = {"Main.java": source, "etc/passwd": b"nobody:x:65534:65534::/nonexistent:/none\n"}
    image = make_image(entries, [str(java), "/Main.java"], Env=[f"HOME={home}"] if home else [])
    # Debian keeps the JDK's settings in /etc.
    lend = [java.parents[1], *Path("/etc").glob("java-*")]
    assert output(engine, image, lend=lend) == [home or "/tmp", "verifier", 1]
    assert output(engine, image, lend=lend, without=("JAVA_",))[0] == "/nonexistent"


def test_a_cache_in_roots_home_is_found_whatever_put_it_there(engine, make_image):
    entries = {"root/": b"", "root/.cache/": b"", "root/.cache/model.bin": b"weights"}
    assert resolve(engine, make_image(entries, ["python3"], history="RUN python3 fetch.py")).home == "/root"
