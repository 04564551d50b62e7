"""X API v1.1 statuses, and the `tweets.js` of an account's archive, which wraps them."""

from collections.abc import Iterator

from ingest.formats.base import Draft, Id, JsonFormat, Record, each, longest


class User(Record):
    id: Id | float | None = None
    id_str: str | None = None
    screen_name: str | None = None


class Extended(Record):
    full_text: str | None = None


class Words(Record):
    text: str | None = None
    full_text: str | None = None
    extended_tweet: Extended | None = None

    @property
    def whole(self) -> str | None:
        return (self.extended_tweet and self.extended_tweet.full_text) or longest(
            self.full_text, self.text
        )


class EditHistory(Record):
    initial_tweet_id: Id | None = None


class ArchivedEdit(Record, rename="camel"):
    initial_tweet_id: Id | None = None


class EditInfo(Record):
    edit: ArchivedEdit | None = None


class Status(Words):
    # JavaScript tools round `id`, so `id_str` comes first.
    id: Id | float | None = None
    id_str: str | None = None
    created_at: str | None = None
    user: User | None = None
    retweeted_status: Words | None = None
    edit_history: EditHistory | None = None
    edit_info: EditInfo | None = None

    def __post_init__(self) -> None:
        if self.whole is None or not (self.id_str or (self.user and self.user.screen_name)):
            raise ValueError("not a v1.1 status")


class Archived(Record):
    tweet: Status


def _id_of(item: Status | User) -> str | None:
    return item.id_str or (None if item.id is None else str(item.id))


def _drafts(status: Status) -> Iterator[Draft]:
    original, user = status.retweeted_status, status.user or User()
    edit = status.edit_history or (status.edit_info.edit if status.edit_info else None)
    yield Draft(
        _id_of(status),
        status.created_at,
        (original and original.whole) or status.whole,
        _id_of(user),
        user.screen_name,
        original is not None,
        edit.initial_tweet_id if edit else None,
    )


STATUS = JsonFormat(Status, each(_drafts))
ARCHIVED = JsonFormat(Archived, each(lambda archived: _drafts(archived.tweet)))
