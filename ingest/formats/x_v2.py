"""X API v2: single posts (our recordings, twarc's flattened lines), pages and stream lines."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
import polars as pl

from ingest.formats.base import Draft, Id, JsonFormat, Record, drafts_from, each
from ingest.formats.payloads import posts_from


class Note(Record):
    text: str | None = None


class User(Record):
    id: Id | None = None
    username: str | None = None


class Reference(Record):
    """Flattened files hold the referenced post's own fields here."""

    type: str | None = None
    id: Id | None = None
    text: str | None = None
    note_tweet: Note | None = None
    note_post: Note | None = None


class Post(Record):
    id: Id
    text: str
    created_at: str | None = None
    author_id: Id | None = None
    username: str | None = None
    author: User | None = None
    # X is renaming "tweet" to "post", and either may come.
    note_tweet: Note | None = None
    note_post: Note | None = None
    referenced_tweets: list[Reference] | None = None
    referenced_posts: list[Reference] | None = None
    edit_history_tweet_ids: tuple[Id, ...] | None = None
    edit_history_post_ids: tuple[Id, ...] | None = None


class LonePost(Post):
    created_at: str = msgspec.field()
    # Other formats share `id`, `text` and `created_at`. Having one of these gives them away.
    id_str: None = None
    user: None = None
    screen_name: None = None
    full_text: None = None


class Includes(Record):
    users: list[User] = []  # noqa: RUF012
    tweets: list[Reference] = []  # noqa: RUF012
    posts: list[Reference] = []  # noqa: RUF012


class Page(Record):
    data: list[Post] | Post
    includes: Includes | None = None


def _whole_text(post: Post | Reference) -> str | None:
    note = post.note_tweet or post.note_post
    return (note and note.text) or post.text


def _text_and_kind(post: Post, included: Mapping[Id | None, Reference]) -> tuple[str | None, bool]:
    for reference in post.referenced_tweets or post.referenced_posts or ():
        if reference.type in ("retweeted", "reposted"):
            return _whole_text(included.get(reference.id, reference)) or _whole_text(post), True
    return _whole_text(post), False


def _first_id(post: Post) -> Id | None:
    history = post.edit_history_tweet_ids or post.edit_history_post_ids
    return history[0] if history else None


def _lone_drafts(posts: Sequence[LonePost]) -> pl.DataFrame:
    """The hot path: a column at a time, and a closer look only at the posts that need one."""
    texts: list[str | None] = [post.text for post in posts]
    usernames = [post.username for post in posts]
    reposts = [False] * len(posts)
    first_ids: list[Id | None] = [None] * len(posts)
    for at, post in enumerate(posts):
        if post.referenced_tweets or post.referenced_posts or post.note_tweet or post.note_post:
            texts[at], reposts[at] = _text_and_kind(post, {})
        history = post.edit_history_tweet_ids or post.edit_history_post_ids
        if history and history[0] != post.id:
            first_ids[at] = history[0]
        if post.author:
            usernames[at] = post.author.username
    return drafts_from(
        [
            range(len(posts)),
            [post.id for post in posts],
            [post.created_at for post in posts],
            texts,
            [post.author_id for post in posts],
            usernames,
            reposts,
            first_ids,
        ]
    )


def _page_drafts(page: Page) -> Iterator[Draft]:
    includes = page.includes or Includes()
    usernames = {user.id: user.username for user in includes.users}
    included = {post.id: post for post in includes.tweets + includes.posts}
    for post in page.data if isinstance(page.data, list) else [page.data]:
        text, is_repost = _text_and_kind(post, included)
        username = (post.author and post.author.username) or post.username
        username = username or usernames.get(post.author_id)
        yield Draft(
            post.id, post.created_at, text, post.author_id, username, is_repost, _first_id(post)
        )


POST = JsonFormat(LonePost, _lone_drafts)
PAGE = JsonFormat(Page, each(_page_drafts))


def posts_from_payloads(payloads: Sequence[bytes]) -> pl.DataFrame:
    """The posts in search pages or stream lines. Payloads that hold none are passed over."""
    return posts_from(payloads, [PAGE])
