"""What a source says about itself, for `status`, the dashboard and alerts."""

import logging
from typing import Any

from ingest.live.clock import Clock
from tickertone_core.state import State

log = logging.getLogger(__name__)

_PUBLISH_SECONDS = 5


class Health:
    """Kept in memory by the source's threads, and written to the store by `publish`."""

    def __init__(self, state: State, name: str, clock: Clock) -> None:
        self.silent_after = 120.0
        self.alive_at: float | None = None
        self.last_post_at: float | None = None
        self.cap: dict[str, Any] | None = None
        self.spend: dict[str, float] | None = None
        self._sources = state.documents("sources")
        self._name, self._clock = name, clock
        self._problems: dict[str, str | None] = {}
        self._published: tuple[str | None, Any] | None = None
        self._published_at = 0.0

    @property
    def problem(self) -> str | None:
        return " ".join(filter(None, list(self._problems.values()))) or None

    def read_succeeded(self) -> None:
        self.alive_at = self._clock.now()

    def report(self, subject: str, problem: str | None, *, quietly: bool = False) -> None:
        """Set or clear the problem of one subject. Only a change is logged."""
        if problem and not quietly and problem != self._problems.get(subject):
            log.warning("%s: %s", self._name, problem)
        self._problems[subject] = problem

    def publish_if_due(self) -> None:
        news = self._published != (self.problem, self.cap)
        if news or self._clock.now() >= self._published_at + _PUBLISH_SECONDS:
            self.publish()

    def publish(self, *, stopped: bool = False) -> None:
        now, problem, cap = self._clock.now(), self.problem, self.cap

        def merge(before: Any) -> Any:
            # Until the first read succeeds, silence runs from now, or on from a run that crashed.
            before = before or {"stopped": True, "last_post_at": None, "spend": None}
            return {
                "alive_at": self.alive_at or (now if before["stopped"] else before["alive_at"]),
                "last_post_at": max(self.last_post_at or 0, before["last_post_at"] or 0) or None,
                "published_at": now,
                "silent_after": self.silent_after,
                "problem": problem,
                "stopped": stopped,
                "cap": cap,
                "spend": self.spend or before["spend"],
            }

        self._sources.update(self._name, merge)
        self._published, self._published_at = (problem, cap), now
