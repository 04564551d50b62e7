"""Posts from named columns: CSV, workbooks, and JSON records in no format of their own."""

import logging
from collections.abc import Sequence

import polars as pl

from ingest.files.options import ReadOptions
from ingest.formats import SHEET_FORMATS
from ingest.formats.base import DRAFTS
from ingest.formats.finishing import exact_ids
from tickertone_core.tables import Layout
from tickertone_core.times import join_clock

_NAMES = {
    "id": "tweet_id, post_id, status_id, id_str, tweet_id_str, id, ids, message_id, uri",
    "time": "created_at, tweet_created_at, post_created_at, tweet_created, posted_at, "
    "published_at, datetime, date_time_utc, timestamp, created_utc, created_at_utc, created_time, "
    "date_created, created_date, post_date, tweet_date, publish_date, date_posted, date_utc, utc, "
    "date, created, posted, published, tweet_time, time, day",
    "clock": "time, time_utc, tweet_time, post_time",
    "text": "text, tweet_text, post_text, raw_content, content, tweet_content, tweet, full_text, "
    "body, message, post, tweets, status_text, embedded_text, comment",
    "long_text": "note_tweet.text, note_post.text, extended_tweet.full_text, full_text",
    "original_text": "retweeted_status.extended_tweet.full_text, retweeted_status.full_text, "
    "retweeted_status.text, retweet_text, retweet.text",
    "username": "username, screen_name, user.screen_name, author.username, user.username, handle, "
    "author.handle, author.screen_name, user_handle, from_user, author, user, account, writer",
    "author_id": "author_id, user.id_str, user_id, from_user_id_str",
    "link": "link, url, permalink, tweet_url, status_url, post_url, tweet_link",
    "is_repost": "is_retweet, is_repost, retweet, repost",
    "repost_of": "referenced_tweets.retweeted.id, referenced_posts.retweeted.id, "
    "retweeted_status.id, retweeted_status.id_str, retweet_status_id, retweeted_tweet",
    "versions": "edit_history_tweet_ids, edit_history_post_ids",
}
_HINT = (
    "If it holds posts, name the columns with --text-column, --time-column, --id-column and "
    "--author-column. docs/files.md lists the formats."
)
# Excel keeps 15 digits and a float 17, and both pad with zeros. A few true ids end so by chance.
_PADDINGS = {r"^\d{17}0+$": 0.9, r"^\d{15}0{2,}$": 0.2}
_FEW_IDS = 5
_FIRST_NUMBERS = [[str(first + n) for n in range(10)] for first in (0, 1)]

log = logging.getLogger(__name__)


def layout_for(options: ReadOptions) -> Layout:
    chosen = {
        "id": options.id_column,
        "time": options.time_column,
        "text": options.text_column,
        "username": options.author_column,
    }
    named = {role: [name] for role, name in chosen.items() if name}
    columns: dict[str, Sequence[str]] = {role: n.split(", ") for role, n in _NAMES.items()}
    for sheet in SHEET_FORMATS:
        columns |= sheet.columns
    if options.text_column:
        columns |= {"long_text": (), "original_text": ()}
    return Layout(
        columns | named,
        required=list(dict.fromkeys(["text", *named])),
        headerless=_names_without_header,
        hint=_HINT,
        one_of=("time", "id", "link"),
    )


def _names_without_header(row: list[str]) -> Sequence[str] | None:
    return next(filter(None, (sheet.headerless(row) for sheet in SHEET_FORMATS)), None)


class ColumnReader:
    """Drafts from one file's cells."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._rounded: str | None = None
        self._has_warned = False

    def drafts(self, cells: pl.DataFrame) -> pl.DataFrame:
        for sheet in SHEET_FORMATS:
            cells = sheet.tidy(cells)
        cells = self._with_exact_ids(cells)
        if cells["id"].head(len(_FIRST_NUMBERS[0])).to_list() in _FIRST_NUMBERS:
            log.warning(
                "The ids in %s look like row numbers, so a post in another file with the same "
                "number will pass for a copy. If they are, give that column another name.",
                self._name,
            )
        text, long_text = pl.col("text"), pl.col("long_text")
        longer = pl.when(long_text.str.len_bytes() > text.str.len_bytes()).then(long_text)
        # pandas writes snscrape's whole user object into one cell.
        inner_name = pl.col("username").str.extract(r"""['"](?:username|screen_name)['"]: .(\w+)""")
        return cells.select(
            record="line",
            id="id",
            time=join_clock(pl.col("time"), pl.col("clock")) if cells["clock"].count() else "time",
            text=pl.coalesce(_given("original_text"), longer, text, long_text),
            author_id="author_id",
            username=pl.coalesce(inner_name, pl.col("username").str.strip_prefix("@")),
            is_repost=pl.col("is_repost").str.contains(r"(?i)^(?:true|t|yes|y|1|1\.0)$")
            | _given("repost_of").is_not_null(),
            first_id=pl.col("versions").str.extract(r"^\W*(\d+)\W*[,|;]"),
        ).cast(DRAFTS)

    def _with_exact_ids(self, cells: pl.DataFrame) -> pl.DataFrame:
        """A rounded id may be several posts', so it counts as none."""
        written = cells["id"]
        cells = cells.with_columns(exact_ids(written), exact_ids(cells["author_id"]))
        self._rounded = self._rounded or _rounding_in(cells)
        post_id = pl.col("id")
        if self._rounded:
            post_id = pl.when(~post_id.str.contains(self._rounded)).then(post_id)
        cells = cells.with_columns(
            id=pl.coalesce(post_id, _id_in_link()) if cells["link"].count() else post_id
        )
        lost = written.filter(cells["id"].is_null()).drop_nulls()
        lost = lost.filter(lost.str.contains(r"\d"))
        if len(lost) and not self._has_warned:
            self._has_warned = True
            log.warning(
                "%s has rounded ids, such as %r. Its posts are told apart by author, time and "
                "text, and will not be recognised in a file that has their true ids.",
                self._name,
                lost[0][:40],
            )
        return cells


def _given(role: str) -> pl.Expr:
    return pl.when(~pl.col(role).str.contains(r"(?i)^(?:n/?a|nan|null|none|false|0)$")).then(role)


def _id_in_link() -> pl.Expr:
    """The post's own address. Another user's is only a link that the post shares."""
    parts = pl.col("link").str.extract_groups(r"\b(?:twitter|x)\.com/(\w+)(?:/web)?/status/(\d+)")
    owner = parts.struct[0].str.to_lowercase()
    author = pl.col("username").str.strip_prefix("@").str.to_lowercase()
    return pl.when(author.is_null() | (owner == author) | (owner == "i")).then(parts.struct[1])


def _rounding_in(cells: pl.DataFrame) -> str | None:
    """The pattern of rounded ids, if too many fit it or one that fits stands for two texts."""
    long = cells.select("id", "text").filter(pl.col("id").str.contains(r"^\d{17,}$"))
    for pattern, telling_share in _PADDINGS.items():
        padded = long.filter(pl.col("id").str.contains(pattern))
        is_common = padded["id"].n_unique() >= _FEW_IDS and len(padded) > telling_share * len(long)
        is_shared = padded.unique()["id"].is_duplicated().any() and len(padded) > len(long) / 5
        if is_common or is_shared:
            return pattern
    return None
