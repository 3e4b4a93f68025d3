"""The variables that a verifier starts with, beyond its image's own."""

import math
import re
from collections.abc import Iterable

from harness.profile import Profile
from harness.sandbox.images import Image

# These libraries size their thread pools by the host's cores, and the CPU limit then stalls every thread.
_THREAD_COUNTS = (
    "OMP_NUM_THREADS",  # OpenMP: PyTorch, scikit-learn, CTranslate2.
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "ORT_INTRA_OP_NUM_THREADS",  # ONNX Runtime.
    "TF_NUM_INTRAOP_THREADS",
    "RAYON_NUM_THREADS",  # Rust, and so Hugging Face's tokenizers.
    "LOKY_MAX_CPU_COUNT",  # joblib.
    "PYTHON_CPU_COUNT",  # os.cpu_count() and multiprocessing, since Python 3.13.
    "GOMAXPROCS",
)
# The runtimes of NVIDIA, AMD and others read these on the host, to choose which devices a container gets.
# Those that CUDA and ROCm read inside it, and NVIDIA's version requirements, can only narrow the choice.
_CHOOSES_DEVICES = re.compile(
    r"NVIDIA_(?!REQUIRE_).*|DOCKER_RESOURCE_.*|(?!(CUDA|HIP|ROCR)_).*_VISIBLE_DEVICES", re.DOTALL
)


def variables(image: Image, profile: Profile) -> list[str]:
    """Docker's `Env` list, in which a name with no value removes the image's variable."""
    cpus = math.ceil(profile.limits.cpus)
    defaults = {
        # The sandbox's uid has no passwd entry.
        "HOME": image.home,
        "USER": "verifier",
        "LOGNAME": "verifier",
        # Otherwise huggingface_hub retries the network before it reads its cache.
        "HF_HUB_OFFLINE": "1",
    }
    # OpenBLAS, MKL and numexpr follow an image's own OMP_NUM_THREADS only while their own variables are unset.
    followers = ("OPENBLAS", "MKL", "NUMEXPR") if "OMP_NUM_THREADS" in image.environment else ()
    defaults |= {name: str(cpus) for name in _THREAD_COUNTS if not name.startswith(followers)}
    chosen: dict[str, str | None] = {
        name: value for name, value in defaults.items() if name not in image.environment
    }
    chosen |= {"PYTHONUNBUFFERED": "1", "JAVA_TOOL_OPTIONS": _java_options(image, cpus)}
    chosen |= dict.fromkeys(filter(_CHOOSES_DEVICES.fullmatch, image.environment))
    if profile.gpus:  # The engine sets NVIDIA_VISIBLE_DEVICES itself, from the device request.
        chosen["NVIDIA_DRIVER_CAPABILITIES"] = "compute,utility"
    else:  # Unset, it would mean every GPU for an image that has CUDA_VERSION.
        chosen["NVIDIA_VISIBLE_DEVICES"] = "void"
    return [name if value is None else f"{name}={value}" for name, value in chosen.items()]


def differences(asked: Iterable[str], actual: Iterable[str]) -> list[str]:
    """The variables that a container lacks, or that would choose its devices without having been asked for."""
    asked, actual = set(asked), set(actual)
    missing = {entry.partition("=")[0] for entry in asked - actual if "=" in entry}
    added = {entry.partition("=")[0] for entry in actual - asked}
    return sorted(missing | set(filter(_CHOOSES_DEVICES.fullmatch, added)))


def _java_options(image: Image, cpus: int) -> str:
    """Java takes its home and user from passwd, not from variables. The image's options come last, and win."""
    home = image.environment.get("HOME") or image.home
    # Java joins quoted pieces as a shell does, and has no other escape.
    quoted = home.replace('"', '"\'"\'"')
    ours = f'-Duser.home="{quoted}" -Duser.name=verifier -XX:ActiveProcessorCount={cpus}'
    return f"{ours} {image.environment.get('JAVA_TOOL_OPTIONS', '')}".rstrip()
