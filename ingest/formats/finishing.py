"""From drafts to posts: true times, dependable ids, and a reason for each row that is neither."""

from hashlib import blake2b

import polars as pl

from tickertone_core.schemas import POSTS, Time
from tickertone_core.tables import Unreadable
from tickertone_core.text import unescape
from tickertone_core.times import DAY, HOUR, LATEST, MINUTE, read_times, to_utc

_X_EPOCH_MS = 1_288_834_974_657
_QUARTER_HOUR = 15 * MINUTE
_EDIT_WINDOW = 2 * HOUR
_MAX_ID_BYTES = 512
_MAX_TEXT_BYTES = 200_000
_PLAIN_ID = r"^[0-9]+$|^at://|^stocktwits:"
_NO_ID = r"(?i)^(?:|n/?a|nan|null|none|-|#.*|\d(?:[.,]\d+)?e\+?\d+)$"


def finish(
    drafts: pl.DataFrame, times: pl.DataFrame | None = None, timezone: str | None = None
) -> tuple[pl.DataFrame, Unreadable]:
    """The posts, and each unreadable draft's `record` with the reason.

    `times` is the drafts' `time` as `read_times` gives it.
    """
    frame = drafts.hstack(read_times(drafts["time"]) if times is None else times)
    frame = frame.with_columns(id=exact_ids(frame["id"]))
    if frame["ms"].has_nulls() or not frame["zoned"].all():
        frame = _place_in_time(frame, timezone)
    else:
        frame = frame.with_columns(created_at="ms")
    if frame["first_id"].count():
        frame = _undo_edits(frame)
    is_readable = (
        (pl.col("text").str.len_bytes() <= _MAX_TEXT_BYTES).fill_null(False)
        & pl.col("created_at").is_not_null()
        & (pl.col("id").str.len_bytes().fill_null(0) <= _MAX_ID_BYTES)
    )
    unreadable = [(row["record"], _reason(row)) for row in frame.remove(is_readable).to_dicts()]
    frame = frame.filter(is_readable) if unreadable else frame
    if frame["id"].has_nulls():
        frame = _invent_ids(frame)
    posts = frame.with_columns(
        pl.col("created_at").cast(Time),
        is_repost=pl.col("is_repost").fill_null(False) | pl.col("text").str.contains(r"^RT @\w+:"),
    )
    return posts.select(POSTS.names()), unreadable


def exact_ids(ids: pl.Series) -> pl.Series:
    """Ids without a spreadsheet's decoration, and null for those missing or visibly rounded."""
    if ids.str.contains(_PLAIN_ID).all():
        return ids
    bare = ids.str.strip_chars().str.replace(r"""^(?i:id:|['="\s])*(\d+)(?:\.0+)?["']*$""", "$1")
    return pl.select(pl.when(~bare.str.contains(_NO_ID)).then(bare)).to_series()


def _time_in_id(post_id: pl.Expr) -> pl.Expr:
    """X ids have begun with their time since November 2010. Earlier ones are short."""
    number = post_id.cast(pl.Int64, strict=False)
    ms = number // (1 << 22) + _X_EPOCH_MS
    return pl.when((number > 10**14) & (ms < LATEST)).then(ms)


def _place_in_time(frame: pl.DataFrame, timezone: str | None) -> pl.DataFrame:
    """An id that differs from the written time by a zone's offset is real, and names the zone."""
    ms, id_time = pl.col("ms"), pl.col("id_time")
    ahead = id_time - ms
    offset = (ahead + 5000) // _QUARTER_HOUR * _QUARTER_HOUR
    # Spreadsheets often drop the seconds.
    slack = pl.when(ms % MINUTE == 0).then(MINUTE + 5000).otherwise(5000)
    return frame.with_columns(id_time=_time_in_id(pl.col("id"))).with_columns(
        created_at=pl.when(pl.col("time").is_null())
        .then(id_time)
        .when("zoned")
        .then(ms)
        .when((offset.abs() <= 14 * HOUR) & (ahead - offset < slack))
        .then(ms + offset)
        .when((ms % DAY == 0) & ahead.is_between(-14 * HOUR, DAY + 12 * HOUR))
        .then(id_time)
        .when(~pl.col("vague_zone") | (timezone is not None))
        .then(to_utc(ms, timezone).dt.epoch("ms") if timezone else ms)
    )


def _undo_edits(frame: pl.DataFrame) -> pl.DataFrame:
    """An edit takes the first version's id and time, so either may arrive first."""
    first_id, created_at = pl.col("first_id"), pl.col("created_at")
    is_edit = (first_id != pl.col("id")) & (first_id != "") & ~pl.col("is_repost").fill_null(False)
    if not frame.select(is_edit.any()).item():
        return frame
    first_time = _time_in_id(first_id) // 1000 * 1000
    return frame.with_columns(
        id=pl.when(is_edit).then(first_id).otherwise("id"),
        created_at=pl.when(is_edit & (created_at - first_time).is_between(0, _EDIT_WINDOW))
        .then(first_time)
        .otherwise(created_at),
    )


def _invent_ids(frame: pl.DataFrame) -> pl.DataFrame:
    """The same author, written time and words always give the same id."""
    rows = frame["id"].is_null().arg_true()
    keys = frame[rows].select(
        pl.concat_str(
            pl.col("ms") // 1000,
            pl.coalesce(pl.col("username").str.to_lowercase(), "author_id", pl.lit("")),
            unescape(pl.col("text")).str.replace_all(r"\s+", " ").str.strip_chars(),
            separator="\n",
        ).cast(pl.Binary)
    )
    # Polars' own hash changes between versions, and these ids must hold for years.
    ids = ["row:" + blake2b(key, digest_size=12).hexdigest() for key in keys.to_series().to_list()]
    return frame.with_columns(frame["id"].clone().scatter(rows, ids))


def _reason(row: dict[str, object]) -> str:
    time = repr(str(row["time"])[:60])
    if row["text"] is None:
        return "no text"
    if len(str(row["text"]).encode()) > _MAX_TEXT_BYTES:
        return f"a text longer than {_MAX_TEXT_BYTES:,} bytes"
    if row["created_at"] is not None:
        return f"an id longer than {_MAX_ID_BYTES} bytes"
    if row["time"] is None:
        return "no time, and no X id to take one from (--time-column names its column)"
    if row["ms"] is not None:
        return f"the zone in {time} is not clear; name it with --timezone"
    return f"{time} is not a time between 1971 and 2100"
