from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score

from scorer.evaluation.candidates import Trained, named, regression, regression_grid
from scorer.evaluation.metrics import Outcomes, bootstrap_intervals, measure
from scorer.evaluation.protocol import Protocol, run
from scorer.labelled import read_labelled
from scorer.regression.model import Recipe
from tickertone_core.settings import Settings


def outcomes_of(confusion):
    cells = np.repeat(np.arange(np.size(confusion)), np.ravel(confusion))
    gold, predicted = np.divmod(cells, len(confusion))
    return Outcomes(gold, predicted, None, predicted - 1.0, np.arange(len(cells)))


THESIS = outcomes_of([[200, 75, 40], [30, 100, 15], [35, 20, 200]])


def test_the_theses_worked_example():
    result = measure(THESIS)
    assert round(result["cost"], 3) == 0.203
    assert round(result["accuracy"], 2) == round(result["micro_f1"], 2) == 0.70
    assert result["error_kinds"]["opposite"] == pytest.approx({"share": 75 / 715, "cost": 75 / 715})
    assert result["error_kinds"]["one step off"]["cost"] == pytest.approx(70 / 715)
    assert result["macro_f1"] == pytest.approx(
        f1_score(THESIS.gold, THESIS.predicted, average="macro")
    )
    assert result["confusion"]["negative"]["neutral"] == 75
    assert result["classes"]["neutral"]["precision"] == pytest.approx(100 / 195)
    assert result["cosine"] is None


def test_two_class_measures_worked_by_hand():
    result = measure(outcomes_of([[40, 0, 10], [0, 0, 0], [20, 0, 30]]))
    expected = {"kappa": 0.4, "mcc": 1000 / (50 * 50 * 60 * 40) ** 0.5, "mae": 0.3, "rae": 0.6}
    expected |= {"rmse": 0.3**0.5, "rrse": 0.3**0.5 / 0.5, "macro_f1": (80 / 110 + 60 / 90) / 2}
    assert {name: result[name] for name in expected} == pytest.approx(expected)


def test_the_cosine_is_weighted_by_the_share_answered():
    scored = replace(
        outcomes_of([[1, 0], [0, 2]]),
        gold_scores=np.array([0.3, 0.4, 0.9]),
        scores=np.array([0.8, 0.6, np.nan]),
    )
    assert measure(scored)["cosine"] == pytest.approx(0.48 / 0.5 * 2 / 3)


def test_intervals_have_the_binomial_width_and_widen_when_rows_share_a_message():
    low, high = bootstrap_intervals(THESIS, 2000, 0)["accuracy"]
    assert low < 0.7 < high
    assert high - low == pytest.approx(2 * 1.96 * (0.7 * 0.3 / 715) ** 0.5, rel=0.1)
    grouped = bootstrap_intervals(replace(THESIS, messages=THESIS.messages // 5), 2000, 0)
    assert np.ptp(grouped["accuracy"]) > 2 * (high - low)


class Memory:
    """Right only about a message that it was trained on."""

    def __init__(self, rows):
        self._labels = dict(rows.select("text", "label").rows())

    def score(self, posts):
        assert set(posts.columns) == {"text", "target"}
        return posts.select(
            label=pl.col("text").replace_strict(self._labels, default="neutral"), score=0.0
        )


def test_grouped_folds_keep_a_message_out_of_its_own_training():
    texts, labels = [f"t{n // 6}" for n in range(120)], ["positive"] * 60 + ["negative"] * 60
    rows = pl.DataFrame({"text": texts, "label": labels, "target": None, "score": None})
    grouped, at_random = (
        run(rows, "rows", [Trained("memory", Memory)], Protocol(folds=5, grouped=grouped))[0]
        for grouped in (True, False)
    )
    assert (grouped["accuracy"], at_random["accuracy"]) == (0, 1)
    assert at_random["folds"]["accuracy"]["values"] == [1] * 5


def test_the_regression_grid_is_the_papers_table_and_our_default():
    assert len({candidate.name for candidate in regression_grid(True)}) == 7 * 2 * 2 + 2


@pytest.mark.parametrize(
    ("name", "floor"), [("finnews", 0.48), ("phrasebank", 0.5), ("banks", 0.47)]
)
def test_the_default_lexicon_beats_vader(data_dir, name, floor):
    rows = read_labelled(data_dir / "labelled" / f"{name}.test.jsonl.gz")
    assert run(rows, name, [named("lexicon", Settings())], Protocol())[0]["macro_f1"] >= floor


def test_regression_on_the_official_test(data_dir):
    training, rows = (
        read_labelled(data_dir / "labelled" / f"semeval-microblogs.{part}.jsonl.gz")
        for part in ("train", "test")
    )
    default = regression("default", Recipe())
    candidates = [default, replace(default, reads_spans=True)]
    text, spans = run(rows, "test", candidates, Protocol(training=training))
    assert text["cosine"] >= 0.73
    assert spans["cosine"] >= 0.78
