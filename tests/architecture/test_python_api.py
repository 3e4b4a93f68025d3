"""Every public name can be read about, and its hints resolve."""

import inspect
import re
import typing

import pytest

import harness

PUBLIC = [name for name in harness.__all__ if not name.startswith("_")]
FUNCTIONS = [name for name in PUBLIC if inspect.isfunction(getattr(harness, name))]
CLASSES = [name for name in PUBLIC if inspect.isclass(getattr(harness, name))]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_explains_each_parameter_and_its_result_is_exported(name):
    function = getattr(harness, name)
    explained = re.findall(r"^    \*{0,2}(\w+):", inspect.getdoc(function), re.M)
    assert set(inspect.signature(function).parameters) <= set(explained)
    result = typing.get_type_hints(function)["return"]
    for kind in (result, *typing.get_args(result)):
        if inspect.isclass(kind) and kind.__module__.startswith("harness."):
            assert getattr(harness, kind.__name__) is kind


@pytest.mark.parametrize("name", CLASSES)
def test_a_class_explains_itself_and_its_hints_resolve(name):
    kind = getattr(harness, name)
    typing.get_type_hints(kind)
    assert kind.__doc__ and not kind.__doc__.startswith(f"{name}("), "a dataclass's default says nothing"
