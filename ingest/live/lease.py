"""One reader at a time for each source, among all processes that share a store."""

from contextlib import suppress
from typing import Any
from uuid import uuid4

from ingest.live.clock import Clock
from tickertone_core.errors import UnavailableError
from tickertone_core.state import State

LEASE_SECONDS = 20.0
_RENEW_SECONDS = LEASE_SECONDS / 4


class Lease:
    def __init__(self, state: State, name: str, clock: Clock) -> None:
        self._leases = state.documents("leases")
        self._name, self._clock = name, clock
        self._owner = uuid4().hex
        self._until = 0.0

    def hold(self) -> bool:
        """Take or renew the lease, unless another process has it."""
        now = self._clock.now()
        if self._until - now > LEASE_SECONDS - _RENEW_SECONDS:
            return True

        def claim(lease: Any) -> Any:
            if lease and lease["owner"] != self._owner and lease["until"] > now:
                return lease
            return {"owner": self._owner, "until": now + LEASE_SECONDS}

        lease = claim(self._leases.get(self._name))  # A standby need not write.
        if lease["owner"] == self._owner:
            lease = self._leases.update(self._name, claim)
        self._until = lease["until"] if lease["owner"] == self._owner else 0.0
        # The store may have been so slow that the lease ran out on its way back.
        return self._until > self._clock.now()

    def taken(self) -> bool:
        """Whether any process has the lease."""
        lease = self._leases.get(self._name)
        return bool(lease and lease["until"] > self._clock.now())

    def release(self) -> None:
        def give_up(lease: Any) -> Any:
            mine = lease is None or lease["owner"] == self._owner
            return {"owner": self._owner, "until": 0} if mine else lease

        self._until = 0.0
        with suppress(UnavailableError):  # Then it runs out by itself.
            self._leases.update(self._name, give_up)
