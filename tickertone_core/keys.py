"""Numbers derived from ids. They are stored, so they are the same on every machine and version."""

from hashlib import blake2b
from zlib import crc32

import numpy as np
import polars as pl
from numpy.typing import NDArray

SHARDS = 16
"""Entities fall into this many groups. Each is a Redis hash tag and a partition of `scores`."""


def shard_of(entity: str) -> int:
    return crc32(entity.encode()) % SHARDS


def shards_of(entities: pl.Series) -> pl.Series:
    shards = {entity: shard_of(entity) for entity in entities.unique()}
    # A cast, because with no rows Polars ignores `return_dtype`.
    return entities.replace_strict(shards).cast(pl.UInt8).alias("shard")


def post_keys(ids: pl.Series) -> pl.Series:
    """A numeric id is its own key. Any other is hashed to a negative one, so the two never meet."""
    keys = ids.cast(pl.Int64, strict=False).alias("key")
    others = (keys.is_null() | (ids < "1")).arg_true()  # "007", "+7" and "-7" are not 7.
    if others.is_empty():
        return keys
    digests = b"".join(blake2b(i, digest_size=8).digest() for i in _bytes(ids.gather(others)))
    return keys.scatter(others, np.frombuffer(digests, "<i8") | np.int64(-(2**63)))


def scramble(keys: pl.Series) -> NDArray[np.uint32]:
    """Evenly spread ranks for numbers that are not, such as X ids."""
    mixed = keys.to_numpy().astype(np.uint64)
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(multiplier)
    return (mixed >> np.uint64(32)).astype(np.uint32)


def name_ranks(names: pl.Series) -> NDArray[np.uint32]:
    return scramble(pl.Series(np.fromiter(map(crc32, _bytes(names)), np.int64, len(names))))


def _bytes(texts: pl.Series) -> list[bytes]:
    return texts.cast(pl.Binary).to_list()
