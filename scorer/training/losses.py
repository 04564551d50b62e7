"""What a transformer is held to in training."""

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch import Tensor

from scorer.linear import Floats
from scorer.training.corpus import objective
from scorer.training.finetune import Loss
from tickertone_core.schemas import LABELS

_EARLY_EXIT_WEIGHT = 0.2
_TEMPERATURE = 2
_LABEL_WEIGHT = 0.4


def against_labels(rows: pl.DataFrame, smoothing: float = 0.04) -> Loss:
    right, offsets = map(torch.from_numpy, objective(rows))

    def loss(logits: Tensor, batch: NDArray[np.int64]) -> Tensor:
        log_chances = (logits + offsets[batch]).log_softmax(-1)
        missed = -log_chances.masked_fill(~right[batch], -torch.inf).logsumexp(-1)
        # Smoothing leaves noise out: most sets hold none, and it must never be a cheap guess.
        spread = -logits[..., : LABELS.index("noise")].log_softmax(-1).mean(-1)
        return _over_exits(missed + smoothing * spread)

    return loss


def against_teacher(rows: pl.DataFrame, answers: Floats) -> Loss:
    """Mostly the teacher's chances, which say more than a label, and partly the labels."""
    wanted = (torch.from_numpy(answers) / _TEMPERATURE).softmax(-1)
    labels = against_labels(rows, smoothing=0)

    def loss(logits: Tensor, batch: NDArray[np.int64]) -> Tensor:
        astray = -(wanted[batch] * (logits / _TEMPERATURE).log_softmax(-1)).sum(-1)
        return _TEMPERATURE**2 * _over_exits(astray) + _LABEL_WEIGHT * labels(logits, batch)

    return loss


def _over_exits(losses: Tensor) -> Tensor:
    return losses[-1].sum() + _EARLY_EXIT_WEIGHT * losses[:-1].sum()
