"""Trains the `fast` scorer: one linear SVM for each label, on top of broad word polarities."""

import logging
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax
from sklearn.svm import LinearSVC

from scorer.dictionary import FOLDER as LEXICONS
from scorer.fast import BITS, features, focused
from scorer.linear import WEIGHTS_FILE, Floats, LinearModel
from scorer.model_folder import write_manifest
from scorer.training.calibrate import choose_biases
from scorer.training.corpus import SOURCES, sample
from scorer.training.lessons import Lessons, mixture
from tickertone_core.schemas import LABELS, Label

log = logging.getLogger(__name__)

_ROW_WEIGHTS = {
    "own": 4.0,
    "banks": 3.0,
    "written": 0.5,
    "more-banks": 2.0,
    "brands": 1.0,
    "tickers": 1.0,
    "complaints": 1.0,
    "apple": 1.0,
    "sxsw": 0.3,
    "tweeteval": 0.7,
    "naijasenti": 1.5,
    "pidgin-dsn": 0.15,
    "finnews": 6.0,
    "pyfin": 2.0,
    "sentfin": 0.8,
    "finentity": 0.5,
    "stocktwits": 0.3,
    "stockemotions": 0.4,
    "oliveira": 0.8,
}
_PASSES = dict.fromkeys(_ROW_WEIGHTS, 1.0) | {"stocktwits": 0.3, "written": 2}
# Too big and too loosely labelled to mix in, these each give one polarity as a feature.
_BROAD_SETS = {"sentiment140": 0.3, "stocktwits": 1}
# Each gets a feature of its own in training, which takes up its lopsided labels.
_LOPSIDED_SETS = ("stocktwits", "stockemotions", "oliveira", "complaints", "pidgin-dsn", "tickers")
_USUAL_IDF = 7
# Not a headline: a small first letter, a handle, hashtag, "!" or "I", or a closing stop or emoji.
_CHATTER = r"^[a-z]|[@#!]|(?i-u:\b(?:i|im|me|my|u|lol)\b)|[.\p{So}]\s*$"


def train(lessons: Lessons, out: Path, seed: int) -> None:
    log.info("Fitting the linear model.")
    rows = mixture(lessons.learn, _PASSES, seed, pairs=False).filter(pl.col("label").is_in(LABELS))
    weights, bias = _fit(rows, np.hstack([_polarities(lessons.learn, seed), _word_lists()]), seed)

    # An SVM's margins are not logits until they are scaled to fit rows that it has not seen.
    checks = lessons.check.filter(pl.col("label").is_in(LABELS))
    margins = _matrix(checks) @ weights + bias
    scale = _scale_to_logits(margins, checks)
    out.mkdir(parents=True, exist_ok=True)
    LinearModel((weights * scale).astype(np.float32), (bias * scale).astype(np.float32)).save(out)
    # Biases that suited a lopsided set would bring back what its own feature took up, and the
    # class shares of written posts say nothing of real ones.
    judges = ~checks["source"].is_in([*_LOPSIDED_SETS, "written"]).to_numpy()
    genres = features(focused(checks), _CHATTER)[2]
    biases = choose_biases(checks.filter(judges), margins[judges] * scale, genres[judges])
    write_manifest(out, "fast", [WEIGHTS_FILE], biases=biases, chatter=_CHATTER)


def _matrix(rows: pl.DataFrame) -> sparse.csr_array:
    counts, scales, _ = features(focused(rows), _CHATTER)
    counts.sum_duplicates()
    return sparse.csr_array(sparse.diags_array(scales) @ counts)


def _classes(rows: pl.DataFrame) -> NDArray[np.uint8]:
    return rows["label"].cast(Label).to_physical().to_numpy()


def _polarities(rows: pl.DataFrame, seed: int) -> Floats:
    polarities = np.zeros((1 << BITS, len(_BROAD_SETS)), np.float32)
    for column, (name, share) in enumerate(_BROAD_SETS.items()):
        part = sample(rows, {name: share}, seed)
        if part["label"].n_unique() == 2:
            svm = LinearSVC(C=0.02, dual=True, tol=0.3, class_weight="balanced", random_state=seed)
            weights = svm.fit(_matrix(part), (part["label"] == "positive").to_numpy()).coef_[0]
            # The faint ones would double the size of the file and change nothing.
            polarities[:, column] = np.where(abs(weights) > 0.03, weights, 0)
    return polarities


def _word_lists() -> Floats:
    """The positive and the negative words of each lexicon, for words that no set happens to use."""
    columns = []
    for name in ("vader", "opinion"):
        entries = pl.read_parquet(LEXICONS / f"{name}.parquet")
        entries = entries.filter(pl.col("word").str.contains("^[a-z]+$"))
        counts, _, _ = features(entries.select(text="word", target=pl.lit("")), _CHATTER)
        strengths = np.zeros(1 << BITS, np.float32)
        strengths[counts.indices[counts.indptr[:-1]]] = entries["strength"]
        strengths /= abs(entries["strength"].to_numpy()).mean()
        columns += [strengths.clip(min=0), strengths.clip(max=0)]
    return np.stack(columns, axis=1)


def _fit(rows: pl.DataFrame, polarities: Floats, seed: int) -> tuple[Floats, Floats]:
    matrix = _matrix(rows)
    frequencies = np.bincount(matrix.indices, minlength=1 << BITS)
    kept = np.flatnonzero(frequencies > 1)
    idf = np.log(1 + len(rows) / frequencies[kept]) / _USUAL_IDF
    sets = np.stack([2.0 * (rows["source"] == name).to_numpy() for name in _LOPSIDED_SETS], axis=1)
    inputs = sparse.hstack(
        [
            matrix[:, kept] @ sparse.diags_array(idf),
            sparse.csr_array(matrix @ polarities),
            sparse.csr_array(sets),
        ],
        format="csr",
    )

    source = pl.col("source")
    rarity = (pl.len().over(source) / 3 / pl.len().over(source, "label")).clip(upper_bound=4)
    rebalance = source.replace_strict(
        {n: float(s.rebalance) for n, s in SOURCES.items()}, default=0.3
    )
    importance = rows.select(source.replace_strict(_ROW_WEIGHTS) * rarity**rebalance).to_series()
    svm = LinearSVC(C=0.08, dual=True, tol=0.3, random_state=seed)
    svm.fit(inputs, _classes(rows), sample_weight=importance.to_numpy())

    own, broad, _ = np.split(svm.coef_.T, [len(kept), len(kept) + polarities.shape[1]])
    weights = polarities @ broad
    weights[kept] += own * idf[:, None]
    return weights, svm.intercept_


def _scale_to_logits(margins: Floats, rows: pl.DataFrame) -> float:
    truth = np.arange(len(rows)), _classes(rows)
    fit = minimize_scalar(
        lambda scale: -log_softmax(margins * scale, axis=1)[truth].mean(), bounds=(1, 5)
    )
    return float(fit.x)
