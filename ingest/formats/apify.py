"""Apify's Tweet Scraper."""

from collections.abc import Iterator

from ingest.formats.base import Draft, Id, JsonFormat, Record, each, longest


class Author(Record, rename="camel"):
    user_name: str
    id: Id | None = None


class Words(Record, rename="camel"):
    text: str | None = None
    full_text: str | None = None


class Tweet(Words, kw_only=True):
    id: Id
    created_at: str
    author: Author
    is_retweet: bool | None = None
    retweet: Words | None = None


def _drafts(tweet: Tweet) -> Iterator[Draft]:
    original = tweet.retweet and longest(tweet.retweet.text, tweet.retweet.full_text)
    # Either field may be the one that is cut short.
    text = original or longest(tweet.text, tweet.full_text)
    is_repost = bool(tweet.is_retweet or original)
    yield Draft(
        tweet.id, tweet.created_at, text, tweet.author.id, tweet.author.user_name, is_repost
    )


TWEET = JsonFormat(Tweet, each(_drafts))
