"""Marker regions, through the library that C programs use."""

from __future__ import annotations

import ctypes
import functools
import inspect
from pathlib import Path
from typing import Any, Callable, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

LIBRARY = "libhwassay.so.0"
LONGEST_NAME_BYTES = 1023  # HWASSAY_NAME_MAX

RETURNS_BEFORE_ITS_WORK = (
    inspect.isgeneratorfunction,
    inspect.iscoroutinefunction,
    inspect.isasyncgenfunction,
)


@functools.cache
def library() -> ctypes.PyDLL:
    """A PyDLL keeps the interpreter's lock, so a marker never makes the threads take turns."""
    beside = Path(__file__).with_name(LIBRARY)
    return ctypes.PyDLL(str(beside) if beside.exists() else LIBRARY)


class region:
    """Names a part of the program, for `hwassay report` and `hwassay stat -m` to measure apart.

    Use it in a `with` statement or as a decorator. A region counts the thread that enters it.
    Regions may nest and recurse, and their passes add up. Outside hwassay it does nothing.
    """

    # The library's return codes are dropped: hwassay reports each failure, and the program must
    # go on as it would without it.

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('a region needs a name, as in @hwassay.region("step")')
        self._name = name.encode(errors="backslashreplace")
        if not 0 < len(self._name) <= LONGEST_NAME_BYTES or "\0" in name:
            raise ValueError(f"a region's name has 1 to {LONGEST_NAME_BYTES} bytes, and no NUL")

    def __enter__(self) -> None:
        library().hwassay_begin(self._name)

    def __exit__(self, *exception: object) -> None:
        library().hwassay_end(self._name)

    def __call__(self, function: Function) -> Function:
        if any(applies(function) for applies in RETURNS_BEFORE_ITS_WORK):
            raise TypeError(
                "a generator or a coroutine returns before it has done its work; "
                "put `with hwassay.region(...)` inside it instead"
            )

        @functools.wraps(function)
        def marked(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        return cast(Function, marked)
