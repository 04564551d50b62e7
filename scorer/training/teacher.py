"""Fine-tunes RoBERTa, which is too slow to ship, so that `best` can learn from its answers."""

import json
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from tokenizers import AddedToken, Tokenizer, models, pre_tokenizers

from scorer.best import open_session
from scorer.linear import Floats
from scorer.training.encoder import Encoder
from scorer.training.export import export
from scorer.training.finetune import Pace, fit
from scorer.training.lessons import mixture
from scorer.training.losses import against_labels
from scorer.training.pretrained import fetch
from scorer.training.vocabulary import Vocabulary, emoji_names, own_tokens
from scorer.wordpieces import MARKS, Pieces, encode, summary_weights
from tickertone_core.schemas import LABELS

log = logging.getLogger(__name__)

_POSITIONS = "embeddings.position_embeddings.weight"
_FIRST_POSITION = 2
# RoBERTa reads punctuation, and every space counts as a token.
_STYLE = ((r"#", ""), (r"\s+", " "), (r" ([.,!?:)'])", "$1"), (r"^ | $", ""))


@dataclass(frozen=True)
class Course:
    model: str
    attention_heads: int
    layers: int
    frozen_layers: int
    paces: tuple[Pace, ...]
    shares: dict[str, tuple[float, ...]]
    """How many times over each set is shown, at each of those paces."""


BASE = Course(
    "FacebookAI/roberta-base",
    attention_heads=12,
    layers=12,
    frozen_layers=4,
    paces=(Pace(5e-5, 3.3e-5, 4), Pace(3.3e-5, 0, 4)),
    shares={
        "own": (1, 2),
        "banks": (1, 1),
        "written": (1, 1),
        "more-banks": (1, 1),
        "brands": (1, 1),
        "tickers": (0.7, 0.7),
        "complaints": (1, 0.3),
        "apple": (0.7, 0.4),
        "tweeteval": (0.35, 0.35),
        "naijasenti": (1, 0.7),
        "finnews": (1, 1),
        "pyfin": (1, 1),
        "sentfin": (0.3, 0.1),
        "stocktwits": (0.02, 0),
    },
)
LARGE = Course(
    "FacebookAI/roberta-large",
    attention_heads=16,
    layers=21,  # The top three mostly serve to guess masked words.
    frozen_layers=10,
    paces=(Pace(4e-5, 2.6e-5, 4), Pace(2.6e-5, 0, 4)),
    shares={
        "own": (1, 2),
        "banks": (1, 1),
        "written": (0, 0.4),
        "more-banks": (1, 0),
        "brands": (0.7, 0.2),
        "tickers": (0.4, 0.1),
        "tweeteval": (0.3, 0.15),
        "naijasenti": (0.5, 0.3),
        "finnews": (1, 1),
        "pyfin": (1, 1),
        "sentfin": (0.1, 0),
    },
)


class Teacher:
    def __init__(self, course: Course) -> None:
        self._course = course
        base, published = fetch(course.model)
        weights = {name.removeprefix("roberta."): value for name, value in published.items()}
        weights[_POSITIONS] = weights[_POSITIONS][_FIRST_POSITION:]
        vocabulary, self._tokenizer = _with_own_tokens(base)
        self.model = Encoder(
            vocabulary, weights, (course.layers,), course.attention_heads, epsilon=1e-5
        )
        self.model.dropout = 0
        self.model.freeze(course.frozen_layers)

    def study(self, learn: pl.DataFrame, seed: int) -> None:
        for index, pace in enumerate(self._course.paces):
            pass_seed = seed + index + 1
            shares = {name: passes[index] for name, passes in self._course.shares.items()}
            rows = mixture(learn, shares, pass_seed)
            log.info("The teacher's pass %d, over %s rows.", index + 1, f"{len(rows):,}")
            fit(self.model, self.encode(rows), against_labels(rows), pace, pass_seed)

    def answer(self, rows: pl.DataFrame) -> Floats:
        """Logits by row and class, worked out in int8, which is quicker."""
        posts = rows.select("text", "target")
        distinct = posts.unique(maintain_order=True)
        log.info("The teacher labels %s posts.", f"{len(distinct):,}")
        pieces = self.encode(distinct)
        with TemporaryDirectory() as folder:
            (file,) = export(self.model, pieces, Path(folder))
            session = open_session(Path(folder, file))
        logits = np.empty((len(distinct), len(LABELS)), np.float32)

        def read(group: NDArray[np.int64]) -> None:
            ids = pieces.matrix(group)
            given = session.run(None, {"input": ids, "summary_weights": summary_weights(ids)})
            logits[group] = given[0][:, 0]

        with ThreadPoolExecutor(torch.get_num_threads()) as pool:
            list(pool.map(read, pieces.groups(np.arange(len(distinct)), most_rows=16)))
        places = posts.join(
            distinct.with_row_index(), on=posts.columns, nulls_equal=True, maintain_order="left"
        )
        return logits.take(places["index"].to_numpy(), axis=0)

    def encode(self, rows: pl.DataFrame) -> Pieces:
        return encode(rows, self._tokenizer, _STYLE)


def _with_own_tokens(base: Tokenizer) -> tuple[Vocabulary, Tokenizer]:
    known, emoji = base.get_vocab(), emoji_names()
    added = own_tokens("<s>") | emoji
    kept = sorted(known.keys() - added.keys(), key=known.__getitem__)
    tokens = [*added, *kept]
    texts = (text if text.startswith("<s>") else f" {text}" for text in added.values())
    meanings = [base.encode(text, add_special_tokens=False).ids for text in texts]
    meanings += [[known[token]] for token in kept]

    merges = list(map(tuple, json.loads(base.to_str())["model"]["merges"]))
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_tokens([AddedToken(token, lstrip=True) for token in (*MARKS, *emoji)])
    return Vocabulary(tokens, meanings, np.zeros((len(tokens), 0), np.float32)), tokenizer
