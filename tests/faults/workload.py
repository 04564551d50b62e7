"""Seeded posts, and the counts they must give, worked out one post at a time."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import permutations
from zoneinfo import ZoneInfo

import tickertone
from aggregator.counts import for_output, read_counts
from tickertone_core.schemas import COLUMNS

ZONES = {
    "alder": "Africa/Lagos",
    "birch": "America/New_York",
    "cedar": "Asia/Kolkata",
    "damson": "UTC",
    "elm": "Europe/London",
    "fir": "UTC",
}
WATCHLIST = "".join(
    f'[[watch]]\nid = "{bank}"\nhandles = ["{bank}"]\ntimezone = "{zone}"\n'
    for bank, zone in ZONES.items()
)
_PHRASES = [
    "my transfer failed and nobody answers, terrible",
    "thank you, wonderful service",
    "what time does the branch open?",
    "my answer is B #giveaway #win",
]
_START = datetime(2024, 3, 5, tzinfo=UTC)


class Workload:
    def __init__(self, rng):
        self.rng, self.expected, self._next_id = rng, Counter(), 10**18
        named = [(bank,) for bank in ZONES] * 10 + list(permutations(ZONES, 2))
        self._texts = [
            (" ".join([*(f"@{b}" for b in banks), p]), banks) for banks in named for p in _PHRASES
        ]
        pairs = sorted({(text, f"@{bank}") for text, banks in self._texts for bank in banks})
        scored = tickertone.score(*zip(*pairs, strict=True), scorer="fast")
        self._labels = dict(zip(pairs, scored["label"], strict=True))

    def write_file(self, path, mentions):
        """New posts holding that many mentions, and repeats of a twentieth of them."""
        lines = []
        while mentions > 0:
            text, banks = self.rng.choice(self._texts)
            self._next_id += self.rng.randrange(1, 2**30)
            at = _START + timedelta(seconds=self.rng.randrange(10 * 86400))
            username = self.rng.choice(["alder", *(f"customer{n}" for n in range(9))])
            post = {"id": str(self._next_id), "created_at": at.isoformat(), "text": text}
            if repost := self.rng.random() < 0.05:
                post["referenced_tweets"] = [{"type": "retweeted", "id": "1"}]
            lines.append(json.dumps(post | {"username": username}) + "\n")
            self._expect(text, banks, at, username, repost)
            mentions -= len(banks)
        lines += self.rng.choices(lines, k=len(lines) // 20)
        self.rng.shuffle(lines)
        path.write_text("".join(lines))
        return path

    def post_live(self, jetstream):
        text, banks = self.rng.choice(self._texts)
        jetstream.post(text)
        at = datetime.fromtimestamp(jetstream.events[-1][0] // 10**6, UTC)
        self._expect(text, banks, at, None, False)

    def differences(self, store):
        """Mentions lost and mentions doubled, over every column of every hour and day."""
        found = Counter()
        for day in {day for _, day, _, _ in self.expected} if store.entity_ids() else ():
            for by in ("hour", "day"):
                for row in for_output(read_counts(store, None, by, day, day)).to_dicts():
                    start = row["start"] if by == "hour" else None
                    found.update({(row["entity"], day, start, c): row[c] or 0 for c in COLUMNS})
        return max(_halves(self.expected - found)), max(_halves(found - self.expected))

    @property
    def mentions(self):
        return self.expected.total() // 2

    def _expect(self, text, banks, at, username, repost):
        for bank in banks:
            label = self._labels[text, f"@{bank}"]
            column = "own" if username == bank else "reposts" if repost else label
            local = at.astimezone(ZoneInfo(ZONES[bank]))
            self.expected[bank, local.date(), None, column] += 1
            hour = local.replace(minute=0, second=0).isoformat()
            self.expected[bank, local.date(), hour, column] += 1


def _halves(difference):
    days = sum(number for (_, _, hour, _), number in difference.items() if hour is None)
    return days, difference.total() - days
