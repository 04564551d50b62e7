"""The entities that are watched: banks, tickers or any other name."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import time
from functools import cache
from importlib.resources import files
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator

from tickertone_core.errors import UserError


@cache
def check_timezone(name: str) -> str:
    """The zone's name as the time zone database spells it."""
    # The system's own database also has names, such as `localtime`, that Polars does not know.
    zones = files("tzdata").joinpath("zones").read_text("ascii").split()
    for zone in zones:
        if zone.lower() == name.lower() and zone != "Factory":
            return zone
    raise ValueError(f"'{name}' is not a time zone; use a name like Africa/Lagos")


def _spelt(pattern: str, kind: str, sign: str = "") -> AfterValidator:
    def check(value: str) -> str:
        value = value.strip().removeprefix(sign)
        if not re.fullmatch(pattern, value):
            raise ValueError(f"'{value}' is not {kind}")
        if re.search(r"\d{7}", value):
            raise ValueError(f"'{value}' cannot be watched: seven digits in a row are masked")
        return value

    return AfterValidator(check)


Timezone = Annotated[str, AfterValidator(check_timezone)]
EntityId = Annotated[
    str,
    _spelt(r"\w[\w.-]{0,99}", "an id: use letters, digits, '_', '-' and '.'"),
    AfterValidator(str.lower),
]
Handle = Annotated[str, _spelt(r"[A-Za-z0-9_]+([.-][A-Za-z0-9_]+)*", "a handle", "@")]
Cashtag = Annotated[str, _spelt(r"[A-Za-z0-9]+([._-][A-Za-z0-9]+)*", "a ticker", "$")]
Name = Annotated[str, _spelt(r"(?=.*\w).{1,200}", "a name")]


class Price(BaseModel):
    """Where an entity's prices come from, and when its market shuts."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    source: Literal["yahoo", "eodhd"] = "yahoo"
    symbol: str | None = None
    closes_at: time | None = None
    timezone: Timezone | None = None


class Entity(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    id: EntityId
    name: Name | None = None
    handles: tuple[Handle, ...] = ()
    aliases: tuple[Name, ...] = ()
    cashtags: tuple[Cashtag, ...] = ()
    # X user ids or Bluesky DIDs of the entity's own accounts, for posts that carry no handle.
    account_ids: tuple[str, ...] = ()
    # False keeps a name that is an everyday word ("Chase") for display only.
    match_name: bool = True
    timezone: Timezone = "UTC"
    price: Price | None = None

    @property
    def title(self) -> str:
        signed = [f"${tag.upper()}" for tag in self.cashtags] + [f"@{h}" for h in self.handles]
        return self.name or next(iter(signed), self.id)

    @property
    def names(self) -> tuple[str, ...]:
        """The words that count as a mention, besides handles and cashtags."""
        return (self.name, *self.aliases) if self.name and self.match_name else self.aliases

    @model_validator(mode="after")
    def _can_be_mentioned(self) -> Self:
        if not (self.names or self.handles or self.cashtags):
            raise ValueError(f"'{self.id}' needs a name, handles, aliases or cashtags")
        return self


def is_demo(entity_id: str) -> bool:
    return entity_id.startswith("demo.")


def entity_from_shorthand(word: str) -> dict[str, object]:
    """`@handle` or `$TICKER` as the fields of an entity."""
    word = word.strip()
    field = {"@": "handles", "$": "cashtags"}.get(word[:1])
    if field is None:
        raise ValueError(
            f"'{word}' is neither @handle nor $TICKER (in a shell, write '$JPM' in single quotes)"
        )
    return {"id": word[1:], field: [word[1:]]}


def combine(known: Iterable[Entity], own: Sequence[Entity]) -> list[Entity]:
    """A table replaces the known entity with its id; `@handle` or `$TICKER` adds to it."""
    tables = [entity for entity in own if not _is_shorthand(entity)]
    for entity_id, times in Counter(entity.id for entity in tables).items():
        if times > 1:
            raise UserError(f"watch.id: '{entity_id}' is used {times} times. Give each its own id.")
    entities = {entity.id: entity for entity in (*known, *tables)}
    for extra in filter(_is_shorthand, own):
        entity = entities.setdefault(extra.id, extra)
        entities[extra.id] = entity.model_copy(
            update={
                "handles": tuple(dict.fromkeys(entity.handles + extra.handles)),
                "cashtags": tuple(dict.fromkeys(entity.cashtags + extra.cashtags)),
            }
        )
    return list(entities.values())


def _is_shorthand(entity: Entity) -> bool:
    terms = {term.lower() for term in entity.handles + entity.cashtags}
    return entity.model_fields_set <= {"id", "handles", "cashtags"} and terms == {entity.id}
