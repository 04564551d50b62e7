"""snscrape's `--jsonl` output, and twscrape's, which keeps its shape."""

from collections.abc import Iterator

from ingest.formats.base import Draft, Id, JsonFormat, Record, each


class User(Record):
    username: str
    id: Id | None = None


class Words(Record, rename="camel"):
    content: str | None = None
    raw_content: str | None = None


class Tweet(Words, kw_only=True):
    id: Id
    date: str
    user: User
    retweeted_tweet: Words | None = None

    def __post_init__(self) -> None:
        if self.content is None and self.raw_content is None:
            raise ValueError("not snscrape's")


def _drafts(tweet: Tweet) -> Iterator[Draft]:
    words, user = tweet.retweeted_tweet or tweet, tweet.user
    text = words.raw_content or words.content
    yield Draft(tweet.id, tweet.date, text, user.id, user.username, words is not tweet)


TWEET = JsonFormat(Tweet, each(_drafts))
