"""The training loop of the `best` transformer and its teacher."""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scorer.training.encoder import Encoder, Layer
from scorer.wordpieces import TARGET_ID, Pieces
from tickertone_core.schemas import LABELS

log = logging.getLogger(__name__)

Loss = Callable[[Tensor, NDArray[np.int64]], Tensor]
"""From logits by exit, row and class, and the numbers of those rows."""

_GROUP_ROWS = 12
_WARM_UP = 0.05
_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Pace:
    first_rate: float
    last_rate: float
    groups_a_step: int


def drop_tokens(pieces: Pieces, share: float, seed: int) -> Pieces:
    """Leave words out of longer rows at random, so that no repeat of a row is learnt by heart."""
    spans = np.diff(pieces.starts, append=len(pieces.ids))
    draws = np.random.default_rng(seed).random(len(pieces.ids))
    ids = pieces.ids[(draws > share) | (pieces.ids <= TARGET_ID) | np.repeat(spans < 16, spans)]
    starts = np.flatnonzero(ids < TARGET_ID)
    return Pieces(ids, starts, np.minimum(np.diff(starts, append=len(ids)), pieces.lengths))


def fit(model: Encoder, pieces: Pieces, loss: Loss, pace: Pace, seed: int) -> None:
    """One pass over the rows, with the learning rate sliding from the first rate to the last."""
    random = np.random.default_rng(seed)
    groups = pieces.groups(random.permutation(len(pieces.starts)), most_rows=_GROUP_ROWS)
    steps = np.array_split(random.permutation(len(groups)), -(-len(groups) // pace.groups_a_step))

    fresh = [model.polarity, *model.heads.parameters()]
    body = [model.positions, *model.norm.parameters(), *model.layers.parameters()]
    dense = torch.optim.AdamW(
        [{"params": body, "boost": 1}, {"params": fresh, "boost": 4}],
        betas=(0.9, 0.99),
        weight_decay=0.05,
        fused=True,
    )
    sparse = torch.optim.SparseAdam([{"params": [model.words.weight], "boost": 2}])
    model.train()
    for step, members in enumerate(steps, start=1):
        done = step / len(steps)
        rate = pace.first_rate + (pace.last_rate - pace.first_rate) * done
        for settings in (*dense.param_groups, *sparse.param_groups):
            settings["lr"] = min(done / _WARM_UP, 1) * rate * settings["boost"]
        batch = [groups[member] for member in members]
        logits = model([torch.from_numpy(pieces.matrix(group)) for group in batch])
        loss(logits, np.concatenate(batch)).backward()
        for optimiser in (dense, sparse):
            optimiser.step()
            optimiser.zero_grad()
        if step % 100 == 0:
            log.info("Step %d of %d.", step, len(steps))


def predict(model: Encoder, pieces: Pieces) -> NDArray[np.float32]:
    """Logits by exit, row and class."""
    model.eval()
    logits = np.empty((len(model.exits), len(pieces.starts), len(LABELS)), np.float32)
    for rows in pieces.groups(np.arange(len(pieces.starts)), most_rows=64):
        with torch.no_grad():
            logits[:, rows] = model([torch.from_numpy(pieces.matrix(rows))]).numpy()
    return logits


def sample_of(pieces: Pieces) -> Pieces:
    """Evenly spaced rows, enough to show what values the layers see."""
    step = max(len(pieces.starts) // _SAMPLE_ROWS, 1)
    return Pieces(pieces.ids, pieces.starts[::step], pieces.lengths[::step])


def prune(model: Encoder, posts: Pieces, size: int) -> None:
    """Narrow every feed-forward block to `size` units, judged on the posts."""
    seen: dict[torch.nn.Module, list[torch.Tensor]] = defaultdict(list)
    layers = [layer for layer in model.layers if isinstance(layer, Layer)]
    hooks = [
        layer.narrow.register_forward_pre_hook(
            lambda module, inputs: seen[module].append(inputs[0])
        )
        for layer in layers
    ]
    predict(model, sample_of(posts))
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        layer.prune(torch.cat(seen[layer.narrow]).float(), size)
