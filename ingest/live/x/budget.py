"""How what the caps have left is shared among the entities."""

from calendar import monthrange
from collections.abc import Collection

from ingest.live.clock import DAY, utc
from ingest.live.x.ledger import Book, cap_of, period_keys
from tickertone_core.settings import Settings

_PERIODS = ("month", "day")


def seconds_left(period: str, now: float) -> float:
    today = utc(now)
    whole_days = monthrange(today.year, today.month)[1] - today.day if period == "month" else 0
    return whole_days * DAY + DAY - now % DAY


class Budget:
    """The shares at one moment, in millionths of a dollar.

    Each entity has a sum set aside that no other can touch: an equal share, or less if it
    needed less yesterday. The rest goes to whoever asks first, and the part held back for
    surges to whoever is surging.
    """

    def __init__(
        self,
        settings: Settings,
        book: Book,
        now: float,
        entities: Collection[str],
        surging: Collection[str] = (),
    ) -> None:
        self._settings, self._now, self._surging = settings, now, surging
        self._rooms = {period: book.room(settings, period, now) for period in _PERIODS}
        self.room = min(self._rooms.values())

        ordinary = (1 - settings.x_surge_share - settings.x_volume_share) / len(entities)
        day_share, month_share = (cap_of(settings, p) * ordinary for p in ("day", "month"))
        yesterday = book.spent("day", now - DAY).by_entity
        self._daily_need = {
            entity: min(day_share, max(day_share / 2, 2 * yesterday.get(entity, 0)))
            if yesterday
            else day_share
            for entity in entities
        }
        today, month = book.spent("day", now).by_entity, book.spent("month", now).by_entity
        days_to_come = seconds_left("month", now) // DAY
        self._aside: dict[str, dict[str, float]] = {"day": {}, "month": {}}
        for entity, need in self._daily_need.items():
            for_today = self._aside["day"][entity] = max(0, need - today.get(entity, 0))
            self._aside["month"][entity] = max(
                0, min(for_today + need * days_to_come, month_share - month.get(entity, 0))
            )
        self._free = {p: self._rooms[p] - sum(self._aside[p].values()) for p in _PERIODS}

    def allowance(self, entity: str) -> float:
        """What the entity may still spend on new posts."""
        return min(self._allowance(entity, period) for period in _PERIODS)

    def spare(self, entity: str) -> float:
        """What it may spend on older posts, and still follow new ones for the rest of the day."""
        day_left = seconds_left("day", self._now) / DAY
        return self.allowance(entity) - self._daily_need[entity] * day_left / 2

    def cap_reached(self, entities: Collection[str], least: int) -> dict[str, object]:
        """The cap that stops these entities, as `Health.cap` has it."""
        by_month = self._rooms["month"] < least or all(
            self._allowance(entity, "month") <= 0 for entity in entities
        )
        period = "month" if by_month else "day"
        limit = cap_of(self._settings, period) / 1e6
        return {"period": period, "key": period_keys(self._now)[period], "limit": limit}

    def _allowance(self, entity: str, period: str) -> float:
        held = cap_of(self._settings, period) * self._settings.x_surge_share
        free = self._free[period] - (0 if entity in self._surging else held)
        return min(self._rooms[period], self._aside[period][entity] + max(0, free))
