"""Opening the language model of a public run. Only here can it be an endpoint, or have a cache."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from threading import Event

from harness.errors import BadInput, NotReady
from harness.evaluation.launch import EngineLauncher, Launcher, find_model
from harness.profile import HostedModel, ModelImage, Profile
from harness.public.model_cache import Cached, Folder, Store
from harness.public.model_options import ModelPlan
from harness.runner.chat import Connect, Connection, Json, Meter, ModelAccess, ModelFailed
from harness.runner.model_container import about_the_model, model_profile
from harness.text import excerpt

_MOST_NAMES = 4


@dataclass(frozen=True)
class OpenModel:
    access: ModelAccess
    _names: set[str] = field(default_factory=set)

    @property
    def used(self) -> ModelImage | HostedModel:
        """The model as a result names it. One that the user did not name has the names that its replies gave."""
        model = self.access.model
        return replace(model, name=model.name or ", ".join(sorted(self._names)) or "unnamed")


def model_image(launcher: Launcher, plan: ModelPlan) -> ModelImage:
    if plan.source.image is None:
        assert plan.pinned
        with suppress(BadInput, NotReady):  # If it is not here, a cluster's workers may still have it.
            find_model(launcher, plan.pinned, None)
        return plan.pinned
    found = launcher.find(str(plan.source.image))
    limits = plan.limits
    if not plan.pinned and plan.source.settings.memory_mb is None:
        # Like a verifier's, the default is lowered to what the host has.
        limits = limits.changed(memory_mb=launcher.fit(Profile(), choose_runtime=False).limits.memory_mb)
    return ModelImage("image", excerpt(found.name, 200), found.reference, limits)


def open_model(
    stack: ExitStack,
    launcher: EngineLauncher | None,
    plan: ModelPlan,
    profile: Profile,
    store: Store | None = None,
) -> OpenModel:
    """An image needs the `launcher`, with its turn taken. `store` is the cache, unless the plan names one."""
    settings, meter, names = plan.source.settings, Meter(), set[str]()
    model: ModelImage | HostedModel
    if plan.source.url is None:
        assert launcher
        model = model_image(launcher, plan)
        connect, identity = _in_containers(stack, launcher, plan, replace(profile, model=model)), model.digest
    else:
        from harness.public.hosted_model import HostedEndpoint  # urllib3 is slow to import.

        endpoint = HostedEndpoint(plan.source.url, plan.key_env, settings.name, plan.limits.timeout_s)
        model = HostedModel("hosted", excerpt(settings.name or "", 200), endpoint.host, plan.limits)
        connect, identity = _calling(endpoint.complete), f"{plan.source.url} {settings.name}"
    if settings.cache is not None:
        store = Folder(settings.cache)

    def connection(stop: Event) -> Connection:
        direct = connect(stop)
        return _NotingNames(direct if store is None else Cached(direct, store, identity, meter), names)

    return OpenModel(ModelAccess(model, connection, meter), names)


def _in_containers(stack: ExitStack, launcher: EngineLauncher, plan: ModelPlan, profile: Profile) -> Connect:
    if plan.source.image is None:
        assert plan.pinned
        try:
            find_model(launcher, plan.pinned, None)
        except BadInput:
            # Not yet an error: a verifier that never asks can be tried without the holdout's model.
            missing = ModelFailed(
                f"The verifier asked the holdout's model, {plan.pinned.label}, which this engine lacks.",
                "Get its image from the custodian, or give a stand-in with --model IMAGE or --model-url URL.",
            )

            def fail(_request: Json, _stop: Event) -> Json:
                raise missing

            return _calling(fail)
    with about_the_model():
        launcher.require_fit(model_profile(profile))
    return launcher.open_model(stack, profile).connect


@dataclass(frozen=True)
class _Stateless:
    _complete: Callable[[Json, Event], Json]
    _stop: Event

    def complete(self, request: Json) -> Json:
        return self._complete(request, self._stop)

    def next_fixture(self) -> None:
        pass

    def close(self) -> None:
        pass


def _calling(complete: Callable[[Json, Event], Json]) -> Connect:
    return lambda stop: _Stateless(complete, stop)


class _NotingNames:
    def __init__(self, model: Connection, names: set[str]) -> None:
        self._model, self._names = model, names
        self.next_fixture, self.close = model.next_fixture, model.close

    def complete(self, request: Json) -> Json:
        completion = self._model.complete(request)
        name = completion.get("model") or request.get("model")
        if isinstance(name, str) and len(self._names) < _MOST_NAMES:
            self._names.add(excerpt(name, 100))
        return completion
