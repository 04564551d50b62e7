"""Taking things out of the store: a range of counts, given posts' text, and expired text."""

import time
from collections.abc import Sequence
from datetime import date, timedelta

import polars as pl

from aggregator.backends import Backend, Change
from aggregator.buckets import DAYS
from aggregator.counting import FORGOTTEN, TABLES
from aggregator.documents import Documents
from aggregator.marks import MarkPages
from aggregator.reasons import EXAMPLES, without_text
from aggregator.shards import OLDEST_TEXT, SCORER_FIELD, change_shards, members_of, scorers_in
from tickertone_core.keys import SHARDS, post_keys, shard_of
from tickertone_core.schemas import COLUMNS

_EPOCH = date(1970, 1, 1)


def reset(
    backend: Backend, entities: Sequence[str], first: date, last: date, scorer: str | None
) -> int:
    """Clear those days' counts and marks, for one scorer or all. Returns the mentions cleared."""

    def clear(change: Change, scorer: str) -> int:
        members = members_of(backend, change.tag)
        here = [entity for entity in entities if entity in members]
        for key in (table.key(scorer, entity) for table in TABLES for entity in here):
            for day in backend.fields(key):
                if str(first) <= day <= str(last):
                    change.set(key, day, b"")
        numbers = [members[entity].number for entity in here]
        days = (first - _EPOCH).days, (last - _EPOCH).days
        if not MarkPages(backend, change.tag, scorer).remove(change, numbers, *days):
            change.set_head(SCORER_FIELD + scorer, "")
        cleared = DAYS.read(backend, scorer, here, first, last).select(COLUMNS)
        return sum(cleared.sum().row(0))

    def plan(changes: dict[int, Change]) -> dict[int, int]:
        return {
            shard: sum(clear(change, s) for s in scorers_in(change) if scorer in (None, s))
            for shard, change in changes.items()
        }

    return sum(change_shards(backend, set(map(shard_of, entities)), plan).values())


def forget(backend: Backend, post_ids: Sequence[str], also_on_arrival: bool) -> int:
    if not post_ids:
        return 0
    now = int(time.time())
    if also_on_arrival:
        Documents(backend, FORGOTTEN).put(dict.fromkeys(post_ids, now))
    keys = post_keys(pl.Series(post_ids)).to_numpy()

    def erase(change: Change) -> set[str]:
        if also_on_arrival:
            # Makes a writer that has already read the list of forgotten posts start again.
            change.set(change.head_key, "forgot_at", str(now).encode())
        erased: set[str] = set()
        for scorer in scorers_in(change):
            marks = MarkPages(backend, change.tag, scorer).find(keys)
            members = members_of(backend, change.tag) if len(marks) else {}
            entities = {member.number: entity for entity, member in members.items()}
            for number, day in {(number, day) for _, number, day in marks.tolist()}:
                key, field = EXAMPLES.key(scorer, entities[number]), str(_EPOCH + timedelta(day))
                gone, _ = _erase(backend, change, key, [field], pl.col("id").is_in(post_ids))
                erased.update(gone)
        return erased

    erased = change_shards(backend, range(SHARDS), lambda cs: {s: erase(c) for s, c in cs.items()})
    return len(set().union(*erased.values()))


def expire_text(backend: Backend, stored_before: float) -> None:
    def sweep(change: Change) -> None:
        oldest = [int(time.time())]
        for scorer in scorers_in(change):
            for key in (EXAMPLES.key(scorer, e) for e in members_of(backend, change.tag)):
                expired = pl.col("stored_at") < stored_before
                _, kept = _erase(backend, change, key, backend.fields(key), expired)
                oldest += kept["stored_at"].bottom_k(1).to_list()
        change.set_head(OLDEST_TEXT, min(oldest))

    def plan(changes: dict[int, Change]) -> dict[int, None]:
        for change in changes.values():
            if int(change.head.get(OLDEST_TEXT, 2**62)) < stored_before:
                sweep(change)
        return {}

    change_shards(backend, range(SHARDS), plan)
    forgotten = Documents(backend, FORGOTTEN)
    forgotten.put({post: None for post, at in forgotten.all().items() if at < stored_before})


def _erase(
    backend: Backend, change: Change, key: str, days: list[str], which: pl.Expr
) -> tuple[list[str], pl.DataFrame]:
    """Blank some examples' text. Returns their ids, and the rows that still have text."""
    before = backend.read([key] * len(days), days)
    rows = EXAMPLES.decode(before)
    with_text = rows.drop_nulls("text")
    gone = with_text.filter(which)["id"].to_list()
    if gone:
        after = EXAMPLES.encode(without_text(rows, which), len(days))
        for day, old, new in zip(days, before, after, strict=True):
            if new != old:
                change.set(key, day, new)
    return gone, with_text.filter(~which)
