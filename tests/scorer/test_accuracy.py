"""`hard-cases.jsonl` is model-written and model-labelled: one post for each known way to fail."""

from pathlib import Path

import polars as pl
import pytest

import tickertone

HARD_CASES = pl.read_ndjson(Path(__file__).with_name("hard-cases.jsonl"))


@pytest.mark.parametrize("case", HARD_CASES.to_dicts(), ids=HARD_CASES["kind"].to_list())
def test_best_gets_a_hard_case_right(case):
    assert tickertone.score(case["text"], case["target"])["label"].item() == case["label"]


@pytest.mark.parametrize(("name", "least"), [("sentiment140", 0.8), ("banks", 0.718)])
def test_svm_matches_the_published_accuracy(data_dir, name, least):
    rows = pl.read_ndjson(data_dir / f"labelled/{name}.test.jsonl.gz")
    polar = rows.filter(pl.col("label").is_in(["positive", "negative"]))
    given = tickertone.score(polar["text"], scorer="svm")["label"].cast(pl.String)
    assert (given == polar["label"]).mean() >= least


def test_best_keeps_the_banks_totals_and_loses_few_complaints_as_noise(data_dir):
    rows = pl.read_ndjson(data_dir / "labelled/banks.test.jsonl.gz")
    given = tickertone.score(rows["text"], rows["target"])["label"]
    for side, within in (("negative", 0.1), ("positive", 0.3)):
        assert (given == side).sum() == pytest.approx((rows["label"] == side).sum(), rel=within)
    assert (given.filter(rows["label"] == "negative") == "noise").mean() < 0.02
