"""Posts that a language model wrote and labelled, for what the public sets hardly show.

In `written/*.txt`, a line such as `[negative]` labels the lines below it, and a second label
there is the rival's. `{a|b}` is a choice. The target is `{at}` (a handle), `{name}`, `{co}`
(either), `{ticker}`, or a word in `<angles>`; a line with none is labelled as a whole. `{rival}`
is another company. `;` opens a comment.
"""

import random
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from scorer.training.augment import RIVALS
from scorer.training.corpus import fingerprint

_FOLDER = Path(__file__).with_name("written")
_CHOICE = re.compile(r"\{([^{}]*\|[^{}]*)\}")
_TARGET = re.compile(r"\{(at|name|co|ticker)\}|<([\w ]+)>")
_MOST_COPIES = 10

Row = tuple[str, str | None, str, str]


def read_written(seed: int) -> pl.DataFrame:
    """Each line filled in several ways: the more choices it has, the more often."""
    dice = random.Random(seed)
    rows = [
        row
        for labels, line in _lines()
        for _ in range(min(1 + (line.count("|") + 1) // 2, _MOST_COPIES))
        for row in _fill(line, labels, dice)
    ]
    table = pl.DataFrame(
        rows, schema=dict.fromkeys(("text", "target", "label", "key"), pl.String), orient="row"
    )
    # The line is the key, so that all its copies are held out together.
    return table.with_columns(fingerprint(pl.col("key")), source=pl.lit("written"))


def _lines() -> Iterator[tuple[list[str], str]]:
    for path in sorted(_FOLDER.glob("*.txt")):
        labels: list[str] = []
        for line in path.read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                labels = line.strip("[]").split()
            elif not line.startswith(";"):
                yield labels, line


def _fill(line: str, labels: list[str], dice: random.Random) -> Iterator[Row]:
    text = _CHOICE.sub(lambda choice: dice.choice(choice[1].split("|")), line)
    slot = _TARGET.search(text)
    if slot is None:
        yield text, None, labels[0], line
        return
    form = dice.choice(["at", "name"]) if slot[1] == "co" else slot[1]
    names = dice.sample(RIVALS, 2)
    if form == "at":
        names = ["@" + name.replace(" ", "") for name in names]
    elif form == "ticker":
        names = ["$ACME", "$RIVAL"]
    names[0] = slot[2] or names[0]
    text = _TARGET.sub(names[0], text).replace("{rival}", names[1]).strip()
    # People put the handle at either end.
    if form == "at" and line.startswith("{at} ") and dice.random() < 0.25:
        text = f"{text.removeprefix(names[0]).strip()} {names[0]}"
    for name, label in zip(names, labels, strict=False):
        yield text, name, label, line
