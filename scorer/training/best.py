"""Trains the `best` scorer: fine-tune broadly, prune, fine-tune on what matters most, export."""

import logging
from dataclasses import asdict
from pathlib import Path

import polars as pl
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from tokenizers import Tokenizer

from scorer.best import LINEAR_FOLDER, VOCABULARY_FILE
from scorer.fast import FastScorer
from scorer.model_folder import write_manifest
from scorer.registry import MANIFEST
from scorer.training import fast
from scorer.training.augment import join_pairs, vary_targets
from scorer.training.cascade import fit_cascade
from scorer.training.encoder import Encoder
from scorer.training.export import export
from scorer.training.finetune import fit, predict, prune
from scorer.training.lessons import Lessons, mixture
from scorer.training.vocabulary import extend
from scorer.wordpieces import encode, make_tokenizer
from tickertone_core.errors import UserError

log = logging.getLogger(__name__)

BASE_MODEL = "intfloat/e5-small-v2"
PRUNED_WIDTH = 1024

# How many times over each set is shown: in the broad pass, and in the focused one.
PASSES = {
    "own": (2, 3),
    "banks": (2, 3),
    "written": (2, 6),
    "complaints": (2, 1.5),
    "apple": (1.5, 1),
    "sxsw": (0.5, 0.4),
    "tweeteval": (1.2, 1.5),
    "sentiment140": (0.012, 0.016),
    "naijasenti": (2, 2),
    "pidgin-dsn": (0.5, 0.3),
    "finnews": (2, 3),
    "pyfin": (2, 2),
    "sentfin": (1.5, 1.5),
    "finentity": (1, 0.5),
    "stocktwits": (0.36, 0.44),
    "stockemotions": (1, 1),
    "oliveira": (1, 1.5),
}
RATES = ((1.5e-4, 7e-5), (1e-4, 0.0))
_SAMPLE_ROWS = 1000


def train(lessons: Lessons, out: Path, seed: int) -> None:
    torch.manual_seed(seed)
    base = Tokenizer.from_file(_download("tokenizer.json"))
    base.no_padding()
    vocabulary = extend(base, lessons.learn)
    tokenizer = make_tokenizer(vocabulary.tokens)
    model = Encoder(vocabulary, load_file(_download("model.safetensors")))
    for index in range(len(RATES)):
        run_pass(model, tokenizer, lessons.learn, index, seed + index + 1)
    fast.train(lessons, out / LINEAR_FOLDER, seed)
    write(model, vocabulary.tokens, lessons.check, out, seed)


def run_pass(
    model: Encoder, tokenizer: Tokenizer, learn: pl.DataFrame, index: int, seed: int
) -> None:
    rows = mixture(learn, {name: passes[index] for name, passes in PASSES.items()}, seed)
    if index > 0:
        prune(model, encode(rows.sample(_SAMPLE_ROWS, seed=seed), tokenizer), PRUNED_WIDTH)
    log.info("Pass %d of %d, over %s rows.", index + 1, len(RATES), f"{len(rows):,}")
    fit(model, tokenizer, rows, RATES[index], seed, _report)


def write(model: Encoder, tokens: list[str], check: pl.DataFrame, out: Path, seed: int) -> None:
    """Export the transformer beside the linear model in `out`, and fit the cascade of the two."""
    tokenizer = make_tokenizer(tokens)
    check = pl.concat([vary_targets(check, seed), join_pairs(check, len(check) // 20, seed)])
    sample = check.sample(min(_SAMPLE_ROWS, len(check)), seed=seed)
    files = export(model, encode(sample, tokenizer), out)
    (out / VOCABULARY_FILE).write_text("\n".join(tokens) + "\n", encoding="utf-8")
    logits = dict(zip(files, predict(model, encode(check, tokenizer)), strict=True))
    stages, biases = fit_cascade(check, *FastScorer(out / LINEAR_FOLDER).read(check), logits)
    stamped = [*files, VOCABULARY_FILE, f"{LINEAR_FOLDER}/{MANIFEST}"]
    write_manifest(
        out, "best", stamped, base=BASE_MODEL, stages=[asdict(s) for s in stages], biases=biases
    )


def _download(name: str) -> str:
    try:
        return str(hf_hub_download(BASE_MODEL, name))
    except OSError as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"Could not fetch {BASE_MODEL}; the first run needs the network. {cause}"
        ) from None


def _report(step: int, steps: int) -> None:
    if step % 100 == 0:
        log.info("Step %d of %d.", step, steps)
