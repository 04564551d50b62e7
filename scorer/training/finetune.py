"""The training loop of the `best` transformer."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from tokenizers import Tokenizer

from scorer.training.corpus import objective
from scorer.training.encoder import EXITS, Encoder, Layer
from scorer.wordpieces import TARGET_ID, Pieces, encode
from tickertone_core.schemas import LABELS

_GROUP_ROWS = 12
_GROUPS_A_STEP = 5
_WARM_UP = 0.03
_EXIT_WEIGHTS = torch.tensor([0.3, 0.3, 0.2, 1.0])
_SMOOTHING = 0.04


def _drop_tokens(pieces: Pieces, share: float, random: np.random.Generator) -> Pieces:
    """Leave words out of longer rows at random, so that no repeat of a row is learnt by heart."""
    spans = np.diff(pieces.starts, append=len(pieces.ids))
    kept = (random.random(len(pieces.ids)) > share) | (pieces.ids <= TARGET_ID)
    ids = pieces.ids[kept | np.repeat(spans < 16, spans)]
    starts = np.flatnonzero(ids < TARGET_ID)
    return Pieces(ids, starts, np.minimum(np.diff(starts, append=len(ids)), pieces.lengths))


def _loss(logits: torch.Tensor, right: torch.Tensor, offsets: torch.Tensor) -> torch.Tensor:
    log_chances = (logits + offsets).log_softmax(-1)
    missed = -log_chances.masked_fill(~right, -torch.inf).logsumexp(-1)
    # Smoothing leaves noise out: most sets hold none, and it must never be a cheap guess.
    spread = -logits[..., : LABELS.index("noise")].log_softmax(-1).mean(-1)
    # The early exits also learn from the last, which they stand in for.
    astray = -(log_chances[-1].detach().exp() * log_chances).sum(-1)
    missed = torch.cat([(missed[:-1] + astray[:-1]) / 2, missed[-1:]])
    return ((missed + _SMOOTHING * spread).sum(1) * _EXIT_WEIGHTS).sum()


def fit(
    model: Encoder,
    tokenizer: Tokenizer,
    rows: pl.DataFrame,
    rates: tuple[float, float],
    seed: int,
    on_step: Callable[[int, int], None],
) -> None:
    """One pass over the rows, with the learning rate sliding from the first rate to the second."""
    random = np.random.default_rng(seed)
    pieces = _drop_tokens(encode(rows, tokenizer), 0.06, random)
    right, offsets = map(torch.from_numpy, objective(rows))
    groups = pieces.groups(random.permutation(len(rows)), most_rows=_GROUP_ROWS)
    steps = np.array_split(random.permutation(len(groups)), -(-len(groups) // _GROUPS_A_STEP))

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
    for step, members in enumerate(steps):
        done = (step + 1) / len(steps)
        rate = min(done / _WARM_UP, 1) * (rates[0] + (rates[1] - rates[0]) * done)
        for settings in (*dense.param_groups, *sparse.param_groups):
            settings["lr"] = rate * settings["boost"]
        batch = np.concatenate([groups[member] for member in members])
        logits = model([torch.from_numpy(pieces.matrix(groups[member])) for member in members])
        _loss(logits, right[batch], offsets[batch]).backward()
        for optimiser in (dense, sparse):
            optimiser.step()
            optimiser.zero_grad()
        on_step(step + 1, len(steps))


def predict(model: Encoder, pieces: Pieces) -> NDArray[np.float32]:
    """Logits by exit, row and class."""
    model.eval()
    logits = np.empty((len(EXITS), len(pieces.starts), len(LABELS)), np.float32)
    for rows in pieces.groups(np.arange(len(pieces.starts)), most_rows=64):
        with torch.no_grad():
            logits[:, rows] = model([torch.from_numpy(pieces.matrix(rows))]).numpy()
    return logits


def prune(model: Encoder, sample: Pieces, size: int) -> None:
    """Narrow every feed-forward block to `size` units, judged on the sample."""
    seen: dict[torch.nn.Module, list[torch.Tensor]] = defaultdict(list)
    layers = [layer for layer in model.layers if isinstance(layer, Layer)]
    hooks = [
        layer.narrow.register_forward_pre_hook(
            lambda module, inputs: seen[module].append(inputs[0])
        )
        for layer in layers
    ]
    predict(model, sample)
    for layer, hook in zip(layers, hooks, strict=True):
        hook.remove()
        layer.prune(torch.cat(seen[layer.narrow]).float(), size)
