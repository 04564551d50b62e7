"""Bluesky: Jetstream's events, in both its versions, and posts as the search API shows them."""

from collections.abc import Iterator, Sequence

import polars as pl

from ingest.formats.base import Draft, JsonFormat, Record, each
from ingest.formats.payloads import posts_from
from tickertone_core.text import escape

COLLECTION = "app.bsky.feed.post"


class Content(Record):
    # Other collections may put anything under this name.
    text: object = None


class Commit(Record):
    collection: str | None = None
    rkey: str | None = None
    record: Content | None = None


class Event(Record):
    did: str
    # When the network saw it. The record's own `createdAt` is whatever its author's app says.
    time_us: int | float | str
    commit: Commit | None = None


class Payload(Commit, kw_only=True):
    did: str
    time: str | None = None


class Frame(Record):
    payload: Payload


class Author(Record):
    did: str
    handle: str | None = None


class PostView(Record, rename="camel"):
    uri: str
    author: Author
    record: Content
    indexed_at: str


def _commit_drafts(did: str, time: str | None, commit: Commit | None) -> Iterator[Draft]:
    if commit and commit.collection == COLLECTION and commit.rkey and commit.record:
        text = commit.record.text if isinstance(commit.record.text, str) else None
        yield Draft(f"at://{did}/{COLLECTION}/{commit.rkey}", time, text, did)


def _drafts_in(record: Event | Frame | PostView) -> Iterator[Draft]:
    if isinstance(record, Event):
        yield from _commit_drafts(record.did, str(record.time_us), record.commit)
    elif isinstance(record, Frame):
        yield from _commit_drafts(record.payload.did, record.payload.time, record.payload)
    elif isinstance(text := record.record.text, str):
        yield Draft(record.uri, record.indexed_at, text, record.author.did, record.author.handle)


def _drafts(records: Sequence[Event | Frame | PostView]) -> pl.DataFrame:
    return each(_drafts_in)(records).with_columns(escape(pl.col("text")))


EVENT = JsonFormat(Event, _drafts)
FRAME = JsonFormat(Frame, _drafts)
POST_VIEW = JsonFormat(PostView, _drafts)


def posts_from_payloads(payloads: Sequence[bytes]) -> pl.DataFrame:
    """The posts among Jetstream events. Likes, deletions and the rest are passed over."""
    return posts_from(payloads, [EVENT, FRAME])
