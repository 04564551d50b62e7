"""StockTwits messages."""

from collections.abc import Iterator

from ingest.formats.base import Draft, Id, JsonFormat, Record, each


class User(Record):
    id: Id
    username: str


class Message(Record):
    id: Id
    body: str
    created_at: str
    user: User


def _drafts(message: Message) -> Iterator[Draft]:
    # Its ids are small numbers, which X has used too.
    post_id, author_id = f"stocktwits:{message.id}", f"stocktwits:{message.user.id}"
    yield Draft(post_id, message.created_at, message.body, author_id, message.user.username)


MESSAGE = JsonFormat(Message, each(_drafts))
