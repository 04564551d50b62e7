import random

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy import sparse
from sklearn.ensemble import RandomForestRegressor

from scorer.labelled import LABELLED
from scorer.registry import load_scorer
from scorer.regression import learners
from scorer.regression.features import PAPER_SETS, Described, Vocabulary, correlations
from scorer.regression.model import Recipe, RegressionScorer
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings

CALLS = {"buying more": 0.6, "soared today": 0.8, "selling out": -0.6, "plummeted again": -0.8}


@pytest.fixture(scope="module")
def rows():
    """Each message makes two calls, and has a row for each."""
    choose, made = random.Random(0), []
    for _ in range(60):
        tags, calls = choose.sample(["$AA", "$BB", "$CC"], 2), choose.sample(list(CALLS), 2)
        text = ", ".join(map(" ".join, zip(tags, calls, strict=True)))
        for tag, call in zip(tags, calls, strict=True):
            made.append(
                (text, "positive" if CALLS[call] > 0 else "negative", tag, CALLS[call], [call])
            )
    return pl.DataFrame(made, LABELLED, orient="row")


def test_each_cashtag_gets_its_own_span_and_score(rows):
    scorer = RegressionScorer.fit(rows, Recipe())
    posts = pl.DataFrame(
        {"text": "$XX soared today but $YY plummeted again", "target": ["$XX", "$YY"]}
    )
    assert scorer.explain(posts).to_list() == [
        [{"span": "soared today"}],
        [{"span": "plummeted again"}],
    ]
    assert scorer.score(posts)["label"].to_list() == ["positive", "negative"]


@pytest.mark.parametrize("features", PAPER_SETS)
def test_each_of_the_seven_feature_sets_learns(rows, features):
    scores = RegressionScorer.fit(rows, Recipe(features, reads="spans")).score(rows)["score"]
    assert np.corrcoef(scores, rows["score"])[0, 1] > 0.5


def test_ngrams_are_lemmas_that_keep_up_and_down_and_stay_in_their_post():
    terms = Described.of(pl.Series(["the shares went up", "down"]), ("ngrams",)).terms["ngrams"]
    expected = ["share", "go", "up", "share go", "go up", "share go up"]
    assert set(terms.rows()) == {(0, term) for term in expected} | {(1, "down")}


def test_word_score_correlation_follows_the_papers_formula_and_selects():
    texts, scores = (
        ["buy buy now stock", "sell stock", "buy", "hold"],
        np.array([0.9, -0.8, 0.4, 0.1]),
    )
    described = Described.of(pl.Series(texts), ("ngrams",))
    found = dict(correlations(described.terms["ngrams"], scores).drop("messages").rows())
    for word in ("buy", "sell", "stock"):
        present = np.array([1 if word in text else -1 for text in texts])
        assert found[word] == pytest.approx(np.mean(present * (scores - scores.mean())))
    assert Vocabulary.fit(described, scores, 3).table["term"].to_list() == [
        "buy",
        "sell stock",
        "sell",
    ]


def test_the_saved_forest_predicts_as_scikit_learn_does():
    features = sparse.random_array(
        (600, 12), density=0.3, rng=np.random.default_rng(0), format="csr"
    )
    scores = np.sin(features.sum(axis=1))
    arrays = learners.fit("forest", features, scores)
    forest = RandomForestRegressor(len(arrays["roots"]), max_features="sqrt", random_state=0)
    expected = forest.fit(features, scores).predict(features)
    assert learners.predict(arrays, features) == pytest.approx(expected)


@pytest.mark.parametrize("learner", learners.LEARNERS)
def test_a_saved_model_scores_the_same_in_any_batch(rows, tmp_path, learner):
    fitted = RegressionScorer.fit(rows, Recipe(learner=learner))
    fitted.save(tmp_path)
    loaded = load_scorer(str(tmp_path), Settings())
    odd = pl.DataFrame(
        {"text": ["", "@someone", "+3% 🚀", "no target"], "target": ["$AA", "a(", "", None]}
    )
    posts = pl.concat([odd, rows.select("text", "target").head(8)])
    expected = fitted.score(posts)
    assert_frame_equal(
        pl.concat(map(loaded.score, posts.iter_slices(1))), expected, check_exact=True
    )
    assert expected.row(0) == ("neutral", 0.0)
    assert loaded.score(posts.clear()).schema == expected.schema


def test_a_file_without_spans_or_targets_still_trains(rows):
    plain = rows.with_columns(text=rows["spans"].list.first(), target=None, spans=None).cast(
        LABELLED
    )
    scores = RegressionScorer.fit(plain, Recipe()).score(plain)
    assert scores["label"].to_list() == plain["label"].to_list()


def test_without_a_model_the_error_says_how_to_make_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match="tickertone train regression FILE"):
        load_scorer("regression", Settings())


@pytest.mark.parametrize("features", [("words",), ("priors",)])
def test_an_unknown_feature_set_is_refused(features):
    with pytest.raises(UserError, match="No feature set"):
        Recipe(features)
