"""`fast` and `best` on the public test sets: `python -m benchmarks.accuracy`."""

from functools import partial

import numpy as np
import polars as pl
from sklearn.metrics import f1_score, recall_score

import tickertone
from benchmarks.measuring import row
from benchmarks.posts import data_folder

SCORERS = ("fast", "best")


def cosine(truth: np.ndarray, given: np.ndarray) -> float:
    return truth @ given / np.linalg.norm(truth) / np.linalg.norm(given)


_MACRO_F1 = "macro F1", partial(f1_score, average="macro")
MEASURES = {
    **dict.fromkeys(("banks", "airline", "finnews", "pyfin"), _MACRO_F1),
    "tweeteval": ("macro recall", partial(recall_score, average="macro")),
    "semeval-microblogs": ("cosine", cosine),
    "naijasenti": ("weighted F1", partial(f1_score, average="weighted")),
}


def answered(name: str, scorer: str) -> tuple[pl.DataFrame, pl.DataFrame]:
    (path,) = data_folder().glob(f"labelled/{name}.test.jsonl*")
    rows = pl.read_ndjson(path, infer_schema_length=None)
    return rows, tickertone.score(
        rows["text"], rows.get_column("target", default=None), scorer=scorer
    )


def figure(name: str, scorer: str) -> str:
    """With its 95% interval from 1,000 resamples. Noise counts as neutral."""
    measure = MEASURES[name][1]
    side = pl.col("label").replace_strict({"positive": 1, "negative": -1}, default=0)
    compared = pl.col("score") if measure is cosine else side
    truth, given = (each.select(compared).to_series().to_numpy() for each in answered(name, scorer))
    draws = np.random.default_rng(0).integers(len(truth), size=(1000, len(truth)))
    low, high = np.percentile([measure(truth[d], given[d]) for d in draws], [2.5, 97.5])
    return f"{measure(truth, given):.3f} ({low:.2f} to {high:.2f})"


def on_banks(scorer: str) -> dict[str, str]:
    truth, given = (each["label"].cast(pl.String) for each in answered("banks", scorer))
    wanted, found = (each["label"].cast(pl.String) for each in answered("hard-cases", scorer))
    complaints = truth == "negative"
    return {
        "`banks`, F1 of `noise`": f"{f1_score(truth == 'noise', given == 'noise'):.3f}",
        **{
            f"`banks`, {side} total against the truth": (
                f"{(given == side).sum() / (truth == side).sum() - 1:+.0%}"
            )
            for side in ("negative", "positive")
        },
        "`banks`, complaints called noise": (
            f"{(complaints & (given == 'noise')).sum()} of {complaints.sum()}"
        ),
        "`hard-cases` right": f"{(wanted == found).sum()} of {len(wanted)}",
    }


if __name__ == "__main__":
    row("Test set", *(f"`{scorer}`" for scorer in SCORERS))
    row(*["---"] * 3)
    for name, (title, _) in MEASURES.items():
        row(f"`{name}`, {title}", *(figure(name, scorer) for scorer in SCORERS))
    details = list(map(on_banks, SCORERS))
    for title in details[0]:
        row(title, *(each[title] for each in details))
