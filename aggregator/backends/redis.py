"""A store in one Redis server or a Redis Cluster."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from typing import Any
from urllib.parse import urlsplit

import redis
from redis.backoff import ConstantBackoff
from redis.exceptions import RedisClusterException
from redis.retry import Retry

from aggregator.backends import TOKEN, Change, tag_of
from tickertone_core.errors import UnavailableError, UserError

_READ = """
local values = {}
for i, key in ipairs(KEYS) do values[i] = redis.call('HGET', key, ARGV[i]) or '' end
return values
"""
# The token goes first: a full Redis refuses a script's first write or none at all.
_COMMIT = f"""
local n = #KEYS - 1
local head, expected, new = KEYS[n + 1], ARGV[2 * n + 1], ARGV[2 * n + 2]
local token = redis.call('HGET', head, '{TOKEN}') or ''
if token == new then return 1 end
if token ~= expected then return 0 end
redis.call('HSET', head, '{TOKEN}', new)
for i = 1, n do
    if ARGV[n + i] == '' then redis.call('HDEL', KEYS[i], ARGV[i])
    else redis.call('HSET', KEYS[i], ARGV[i], ARGV[n + i]) end
end
return 1
"""


class RedisBackend:
    def __init__(self, url: str, password: str | None = None) -> None:
        options: dict[str, Any] = {
            "password": password,
            "socket_timeout": 30,
            "socket_connect_timeout": 3,
            "retry": Retry(ConstantBackoff(0.1), 2),
        }
        try:
            parts = urlsplit(url)
            self._client: Any = redis.Redis.from_url(url, **options)
            self._client.connection_pool.make_connection()  # Checks the URL's options.
        except (ValueError, TypeError):
            raise UserError("The store's URL is not valid. Write redis://HOST:PORT/0.") from None
        self.location = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        with self._errors():
            info = self._client.info()
            if info.get("cluster_enabled"):
                self._client.close()
                self._client = redis.RedisCluster.from_url(url, **options)
        if info.get("maxmemory") and info["maxmemory_policy"].startswith("allkeys"):
            raise UserError(
                f"{self.location} evicts keys when full, which would lose and double counts. "
                "Set its maxmemory-policy to noeviction."
            )

    def read(self, keys: Sequence[str], fields: Sequence[str]) -> list[bytes]:
        with self._errors(), self._client.pipeline(transaction=False) as pipeline:
            at = 0
            for _, run in groupby(keys, tag_of):
                same_tag = list(run)
                wanted, at = fields[at : at + len(same_tag)], at + len(same_tag)
                pipeline.execute_command("EVAL", _READ, len(same_tag), *same_tag, *wanted)
            return [value for values in pipeline.execute() for value in values]

    def read_all(self, keys: Sequence[str]) -> list[dict[str, bytes]]:
        with self._errors(), self._client.pipeline(transaction=False) as pipeline:
            for key in keys:
                pipeline.hgetall(key)
            hashes = pipeline.execute()
        return [dict(zip(map(bytes.decode, h), h.values(), strict=True)) for h in hashes]

    def fields(self, key: str) -> list[str]:
        with self._errors():
            return [field.decode() for field in self._client.hkeys(key)]

    def outer_fields(self, keys: Sequence[str]) -> list[str]:
        with self._errors(), self._client.pipeline(transaction=False) as pipeline:
            for key in keys:
                pipeline.hkeys(key)
            hashes = pipeline.execute()
        return [end(fields).decode() for fields in hashes if fields for end in (min, max)]

    def keys(self, prefix: str = "tt:{") -> list[str]:
        with self._errors():
            found = self._client.scan_iter(prefix + "*", count=5000)
            return sorted({key.decode() for key in found})

    def commit(self, changes: Sequence[Change]) -> list[bool]:
        with self._errors():
            return [self._commit(change) for change in changes]

    def close(self) -> None:
        self._client.close()

    def _commit(self, change: Change) -> bool:
        keys = (*change.keys, change.head_key)
        arguments = (*change.fields, *change.values, change.expected_token, change.token)
        return bool(self._client.eval(_COMMIT, len(keys), *keys, *arguments))

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except redis.AuthenticationError:
            raise UserError(
                f"{self.location} refused the password. Set TICKERTONE_REDIS_PASSWORD."
            ) from None
        except redis.OutOfMemoryError:
            raise UnavailableError(f"{self.location} is full. Raise its maxmemory.") from None
        except (redis.RedisError, RedisClusterException) as error:
            raise UnavailableError(
                f"Cannot use {self.location}: {str(error).rstrip('.')}. Is Redis running there?"
            ) from None
