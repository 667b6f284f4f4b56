"""Work that several threads may ask for, done by the first alone."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

from engine_pins.findings import CouldNotLook

_Value = TypeVar("_Value")


class Once(Generic[_Value]):
    """Remembers a failure to look too: its retries have been spent."""

    def __init__(self) -> None:
        self._results: dict[Hashable, _Value | CouldNotLook] = {}
        self._locks: dict[Hashable, threading.Lock] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._results and not isinstance(self._results[key], CouldNotLook)

    def get(self, key: Hashable, make: Callable[[], _Value]) -> _Value:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._results:
                try:
                    self._results[key] = make()
                except CouldNotLook as error:
                    self._results[key] = error
        result = self._results[key]
        if isinstance(result, CouldNotLook):
            raise result
        return result
