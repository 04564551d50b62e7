"""Turns posts into mentions: one row for each post and each watched entity that it names."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from unicodedata import normalize

import polars as pl

from tickertone_core.schemas import MENTIONS, Column
from tickertone_core.text import NUMBER_MASK, prepare
from tickertone_core.watchlist import Entity

_GAPS_IN_A_NAME = (" ", "  ", "   ", "\n", " \n", "\r\n", "\t")
# Scripts that are written without spaces have a word boundary anywhere.
_WORD_CHARACTER = r"[\p{L}\p{N}_--[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]]"
# `$BRK.B` is not `$BRK`, but in `$JPM.It rose` a sentence has ended.
_SHARE_CLASS = r"^\.(?:[A-Z]{1,2}|[a-z]{1,2})(?:[^A-Za-z0-9]|$)"
# Neither `@chase48291037`, once masked, nor `@chase.bsky.social` is `@chase`.
_LONGER_HANDLE = rf"^(?:{pl.escape_regex(NUMBER_MASK)}|[a-z0-9.-]*\.bsky\.)"
_LOOK_AHEAD = 32


class Matched(NamedTuple):
    mentions: pl.DataFrame
    posts: int
    """How many of the posts named anything."""


class Matcher:
    """Looks for every term in one pass, so a long watchlist costs little more than a short one."""

    def __init__(self, watchlist: Sequence[Entity]) -> None:
        self.watchlist = watchlist
        self._terms = pl.DataFrame(
            sorted({(term, e.id, e.timezone) for e in watchlist for term in _spellings(e)}),
            schema=dict.fromkeys(("term", "entity", "timezone"), pl.String),
            orient="row",
        )
        self._patterns = pl.lit(self._terms["term"].unique().implode())
        self._terms = self._terms.with_columns(pl.col("term").str.to_lowercase()).unique()
        self._own_handles = [f"{e.id} {h.lower()}" for e in watchlist for h in e.handles]
        self._own_ids = [f"{e.id} {account}" for e in watchlist for account in e.account_ids]

    def mentions(self, posts: pl.DataFrame) -> pl.DataFrame:
        return self.match(posts).mentions

    def match(self, posts: pl.DataFrame) -> Matched:
        posts = posts.with_columns(prepare(posts["text"]))
        found = self._find(posts["text"])
        username = pl.col("username").str.strip_prefix("@").str.to_lowercase()
        own = _among(username, self._own_handles) | _among(pl.col("author_id"), self._own_ids)
        mentions = (
            posts[found["row"]]
            .hstack(found)
            .with_columns(
                author=pl.coalesce(username, "author_id"),
                column=pl.when(own)
                .then(pl.lit("own", Column))
                .when("is_repost")
                .then(pl.lit("reposts", Column)),
            )
            .select(MENTIONS.names())
        )
        return Matched(mentions, found["row"].n_unique())

    def _find(self, texts: pl.Series) -> pl.DataFrame:
        """For each text and entity, the first and longest term that stands whole."""
        text, start, target = pl.col("text"), pl.col("start"), pl.col("target")
        before = text.str.slice(start.cast(pl.Int64) - 1, start.clip(0, 1))
        after = text.str.slice(start + target.str.len_chars(), _LOOK_AHEAD)
        search = {"ascii_case_insensitive": True, "overlapping": True}
        return (
            texts.to_frame("text")
            .with_row_index("row")
            .with_columns(
                start=text.str.find_many(self._patterns, **search),
                target=text.str.extract_many(self._patterns, **search),
            )
            .filter(start.list.len() > 0)
            .explode("start", "target")
            .select("row", start, target, before=before, after=after)
            .filter(
                ~pl.col("before").str.contains(_WORD_CHARACTER),
                ~pl.col("after").str.contains("^" + _WORD_CHARACTER),
                ~(target.str.starts_with("$") & pl.col("after").str.contains(_SHARE_CLASS)),
                ~(target.str.starts_with("@") & pl.col("after").str.contains(_LONGER_HANDLE)),
            )
            .select("row", start, target, term=target.str.to_lowercase())
            .join(self._terms, on="term")
            # By row, start and then length, as one number: much faster than three keys.
            .sort(pl.col("row").cast(pl.Int64) * 2**32 + start * 256 - target.str.len_chars())
            .filter(pl.struct("row", "entity").is_first_distinct())
            .select("row", "entity", "timezone", "target")
        )


def _spellings(entity: Entity) -> Iterator[str]:
    yield from (f"@{handle.lower()}" for handle in entity.handles)
    yield from (f"${cashtag.lower()}" for cashtag in entity.cashtags)
    for name in entity.names:
        # The search itself ignores the case of ASCII letters only.
        cases = [name] if name.isascii() else [name, name.lower(), name.upper(), name.title()]
        forms = (normalize(form, case) for case in cases for form in ("NFC", "NFD"))
        for spelling in {_ascii_lower(form).replace("’", "'") for form in forms}:
            words = spelling.split()
            yield from (gap.join(words) for gap in _GAPS_IN_A_NAME)
            yield " ".join(words).replace("'", "’")
            yield "#" + "".join(filter(str.isalnum, spelling))


def _ascii_lower(text: str) -> str:
    return text.encode().lower().decode()


def _among(account: pl.Expr, own_accounts: list[str]) -> pl.Expr:
    if not own_accounts:
        return pl.lit(False)
    return pl.concat_str("entity", account, separator=" ").is_in(own_accounts).fill_null(False)
