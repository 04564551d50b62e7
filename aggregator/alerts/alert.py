"""An alert as it is stored, and the words for it."""

import re
from datetime import datetime
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec

Kind = Literal["negative", "volume", "silent", "cap"]

_POST_ADDRESSES = {
    r"(\d+)": r"https://x.com/i/status/\1",
    r"at://([\w:.-]+)/app\.bsky\.feed\.post/([\w:.~-]+)": r"https://bsky.app/profile/\1/post/\2",
    r"stocktwits:(\d+)": r"https://stocktwits.com/message/\1",
}


class Alert(msgspec.Struct, kw_only=True, omit_defaults=True):
    """One episode. Times are in seconds since 1970."""

    id: str
    kind: Kind
    subject: str
    """An entity's id, or a source's name."""
    start: float
    flagged_at: float
    end: float | None
    """The end of a surge so far. None while a source's trouble lasts."""
    detail: str
    topics: dict[str, float] = {}
    """Each topic's share of the complaints."""
    examples: list[str] = []
    is_live: bool = False
    """Found in what a live source read, not in a replayed file."""

    @property
    def is_surge(self) -> bool:
        return self.kind in ("negative", "volume")

    def is_open(self, now: float) -> bool:
        """A surge stays open for an hour after it was last high."""
        return self.end is None or (self.is_surge and self.start <= now < self.end + 3600)

    def title(self, name: str) -> str:
        return {
            "negative": f"{name}: surge in negative posts",
            "volume": f"{name}: surge in mentions",
            "silent": f"The {name} source has gone silent",
            "cap": f"The {name} source reached its spend cap",
        }[self.kind]


def post_url(post_id: str) -> str | None:
    """Where the post can be read, if its id says."""
    for pattern, address in _POST_ADDRESSES.items():
        if match := re.fullmatch(pattern, post_id, re.ASCII):
            return match.expand(address)
    return None


def local_time(seconds: float, timezone: str) -> datetime:
    return datetime.fromtimestamp(int(seconds), ZoneInfo(timezone))
