"""How a result shows itself in Python: a one-line `repr`, a flat table, and a view for notebooks."""

from importlib import import_module
from typing import Any

Cell = str | int | float | bool | None
Rows = list[dict[str, Cell]]


class Presentable:
    """A dataclass that inherits this needs `repr=False`, and an entry in `report/presenting.py`."""

    __slots__ = ()

    def table(self) -> Rows:
        """The result as flat rows: dicts with the same keys and plain values, as `pandas.DataFrame` takes them."""
        rows: Rows = _presenting().table(self)
        return rows

    def __repr__(self) -> str:
        return str(_presenting().line(self))

    def _repr_html_(self) -> str:
        return str(_presenting().fragment(self))


def _presenting() -> Any:
    # By name, and only when a result is shown: the layers that make results must not depend on their wording.
    return import_module("harness.report.presenting")
