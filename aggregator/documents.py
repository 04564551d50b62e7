"""Named sets of JSON values: the watchlist, cursors, prices, alerts."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import msgspec

from aggregator.backends import Backend, begin, key_in


class Documents:
    """See `tickertone_core.state.Documents`."""

    def __init__(self, backend: Backend, name: str, part: str = "documents") -> None:
        self._backend = backend
        self._name = name
        self._key = key_in(name, part)

    def get(self, key: str) -> Any:
        return self.many([key]).get(key)

    def many(self, keys: Iterable[str]) -> dict[str, Any]:
        keys = list(keys)
        values = self._backend.read([self._key] * len(keys), keys)
        return {k: msgspec.json.decode(v) for k, v in zip(keys, values, strict=True) if v}

    def keys(self) -> list[str]:
        return self._backend.fields(self._key)

    def all(self) -> dict[str, Any]:
        (values,) = self._backend.read_all([self._key])
        return {key: msgspec.json.decode(value) for key, value in values.items()}

    def put(self, values: Mapping[str, Any]) -> None:
        self._write(lambda: values)

    def update(self, key: str, change: Callable[[Any], Any]) -> Any:
        return self.update_each([key], change)[key]

    def update_each(self, keys: list[str], change: Callable[[Any], Any]) -> Mapping[str, Any]:
        def changed() -> dict[str, Any]:
            current = self.many(keys)
            return {key: change(current.get(key)) for key in keys}

        return self._write(changed)

    def _write(self, compute: Callable[[], Mapping[str, Any]]) -> Mapping[str, Any]:
        while True:
            (change,) = begin(self._backend, [self._name])
            values = compute()
            for key, value in values.items():
                change.set(self._key, key, b"" if value is None else msgspec.json.encode(value))
            if not values or all(self._backend.commit([change])):
                return values
