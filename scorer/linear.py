"""Linear models over hashed features: the inference and weights file of `svm` and `fast`."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from tickertone_core.schemas import LABELS, Label

Floats = NDArray[np.float32]
Hashes = NDArray[np.uint64]

WEIGHTS_FILE = "linear.npz"
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LABELS = pl.Series("label", LABELS, Label)


def mix(values: Hashes) -> Hashes:
    """Our own hash, since a library's may change between versions and spoil saved weights."""
    product: Hashes = values * _GOLDEN
    product ^= product >> np.uint64(32)
    return product


def column_of(hashes: Hashes, bits: int) -> Hashes:
    return (hashes * _GOLDEN) >> np.uint64(64 - bits)


def count_matrix(columns: NDArray[np.int32], starts: NDArray[np.int64], bits: int) -> csr_array:
    """A row for each text, from a row of feature columns for each token and each text's start."""
    bounds = (starts * columns.shape[1]).astype(np.int32)
    ones = np.ones(columns.size, np.float32)
    return csr_array((ones, columns.ravel(), bounds), shape=(len(starts) - 1, 1 << bits))


@dataclass(frozen=True)
class LinearModel:
    weights: Floats
    """By feature and output."""

    bias: Floats

    def margins(self, features: csr_array, scales: Floats) -> Floats:
        """Each row is summed alone and in its own order, so its batch cannot change it."""
        margins: Floats = (features @ self.weights) * scales[:, None] + self.bias
        return margins

    def save(self, folder: Path) -> None:
        used = self.weights.any(axis=1)
        step = np.abs(self.weights).max(axis=0).clip(1e-9) / 2047
        np.savez_compressed(
            folder / WEIGHTS_FILE,
            used=np.packbits(used),
            steps=np.rint(self.weights[used] / step).astype(np.int16),
            step=step,
            bias=self.bias,
        )

    @classmethod
    def load(cls, folder: Path) -> "LinearModel":
        with (folder / WEIGHTS_FILE).open("rb") as file, np.load(file, allow_pickle=False) as saved:
            used, step = np.unpackbits(saved["used"]).view(bool), saved["step"]
            weights = np.zeros((len(used), len(step)), np.float32)
            weights[np.flatnonzero(used)] = saved["steps"] * step
            return cls(weights, saved["bias"].astype(np.float32))


def chances(logits: Floats) -> Floats:
    """Softmax, from logits by row and class to chances by class and row."""
    by_class = np.ascontiguousarray(logits.T)
    odds = np.exp(by_class - by_class.max(axis=0))
    result: Floats = odds / (odds[0] + odds[1] + odds[2] + odds[3])
    return result


def verdicts(labels: NDArray[np.intp], scores: Floats) -> pl.DataFrame:
    """What a scorer returns, from indices into `LABELS` and scores."""
    rounded = scores.astype(np.float64).round(4) + 0.0  # Adding zero turns -0.0 into 0.0.
    return pl.DataFrame([_LABELS.gather(labels), pl.Series("score", rounded)])


def verdicts_from_logits(logits: Floats) -> pl.DataFrame:
    """The likeliest label, and the chance of positive less the chance of negative."""
    positive, negative, _, _ = chances(logits)
    return verdicts(logits.argmax(axis=1), positive - negative)
