"""The two places a store can live. Each holds hashes of bytes and knows nothing of counts."""

from collections.abc import Iterable, Sequence
from secrets import token_hex
from typing import Protocol

TOKEN = "token"


def key_in(tag: int | str, *parts: str) -> str:
    """Keys that share a tag live on one Redis node, and change together."""
    return f"tt:{{{tag}}}:{':'.join(parts)}"


def tag_of(key: str) -> str:
    return key[len("tt:{") : key.index("}")]


class Change:
    """Writes to one tag's keys. They apply all at once, and only if nobody wrote since `head`.

    Each write leaves a fresh random token in the head. A counter would not do: after Redis is
    rolled back, the same number could stand for different contents.
    """

    def __init__(self, tag: int | str, head: dict[str, bytes]) -> None:
        self.tag = tag
        self.head = head
        self.head_key = key_in(tag, "head")
        self.expected_token = head.get(TOKEN, b"")
        self.token = token_hex(8).encode()
        self.keys: list[str] = []
        self.fields: list[str] = []
        self.values: list[bytes] = []

    def set(self, key: str, field: str, value: bytes) -> None:
        """An empty value deletes the field."""
        self.keys.append(key)
        self.fields.append(field)
        self.values.append(value)

    def set_head(self, field: str, value: object) -> None:
        encoded = str(value).encode()
        if self.head.get(field, b"") != encoded:
            self.head[field] = encoded
            self.set(self.head_key, field, encoded)


class Backend(Protocol):
    location: str
    """Where it is, for messages. Never holds a password."""

    def read(self, keys: Sequence[str], fields: Sequence[str]) -> list[bytes]:
        """One value for each key and the field beside it; empty where there is none."""

    def read_all(self, keys: Sequence[str]) -> list[dict[str, bytes]]: ...

    def fields(self, key: str) -> list[str]: ...

    def outer_fields(self, keys: Sequence[str]) -> list[str]:
        """The least and the greatest field of each key that has any."""

    def keys(self, prefix: str = "tt:{") -> list[str]: ...

    def commit(self, changes: Sequence[Change]) -> list[bool]:
        """Whether each change was applied. Applying one twice does nothing the second time."""

    def close(self) -> None: ...


def begin(backend: Backend, tags: Iterable[int | str]) -> list[Change]:
    """Start a change for each tag. Read what it depends on only after this."""
    tags = list(tags)
    heads = backend.read_all([key_in(tag, "head") for tag in tags])
    return [Change(tag, head) for tag, head in zip(tags, heads, strict=True)]
