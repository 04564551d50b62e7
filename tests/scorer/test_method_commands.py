"""`evaluate`, `train regression` and `train lexicon`, called as the command line calls them."""

import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

from tickertone.cli import app
from tickertone_core.errors import UserError

SAYINGS = {
    "great gains": 0.7,
    "love this rally": 0.5,
    "awful losses": -0.7,
    "hate this crash": -0.5,
}


@pytest.fixture(autouse=True)
def rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = [
        {"text": f"$AA {saying}, day {day}", "target": "$AA", "score": score, "spans": [saying]}
        for saying, score in SAYINGS.items()
        for day in range(5)
    ]
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, lines)))
    Path("plain.csv").write_text("text,label\ngreat,positive\nawful,negative\nenter here,noise\n")


def run(command):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def results(command):
    return json.loads(run(f"evaluate {command} --format json"))


def test_a_plain_train_regression_is_what_the_scorer_then_finds():
    run("train regression rows.jsonl")
    run("train regression rows.jsonl --out woods --learner forest --features ngrams --reads spans")
    found = results("rows.jsonl --scorer regression --scorer woods --spans")
    assert [result["scorer"] for result in found] == ["regression", "woods"]
    assert all(result["cosine"] > 0.95 for result in found)


def test_train_lexicon_fits_weights_to_a_users_posts():
    texts = ["great day", "great week", "awful day"]
    lines = [
        {"id": str(n), "text": t, "created_at": "2024-01-01T00:00:00Z"}
        for n, t in enumerate(texts, 1)
    ]
    Path("posts.jsonl").write_text("\n".join(map(json.dumps, lines)))
    run("train lexicon --posts posts.jsonl --out mine")
    first = json.loads(run("score posts.jsonl --scorer mine --explain").splitlines()[0])
    assert first["weighted_net_words"] == first["explanation"][0]["weight"] == 0.1438


@pytest.mark.parametrize(
    ("classes", "count", "accuracy"),
    [(2, 2, 1), (3, 3, 1), (4, 3, 2 / 3), ("4 --without-noise", 2, 1)],
)
def test_the_classes_option(classes, count, accuracy):
    [result] = results(f"plain.csv --scorer lexicon --classes {classes}")
    assert (result["rows"], result["accuracy"]) == (count, accuracy)


def test_the_table_and_the_page_show_file_names_as_text():
    Path("plain.csv").rename("<b>[red].csv")
    table = run("evaluate <b>[red].csv --scorer lexicon --scorer svm")
    assert all(part in table for part in ("<b>[red].csv", "Macro F1", "as negative", "opposite"))
    page = run("evaluate <b>[red].csv --scorer lexicon --format html")
    assert "<h2>&lt;b&gt;[red].csv" in page
    assert "Plotly.newPlot" in page
    assert "<script src" not in page


def test_the_kernel_grid():
    found = results("rows.jsonl --grid kernels --folds 3")
    assert [result["scorer"] for result in found] == ["svm linear", "svm polynomial", "svm rbf"]
    assert all(result["accuracy"] == 1 for result in found)


def test_the_thesis_grid_takes_the_lexicons_it_has_and_names_the_others(caplog):
    Path("nrc.txt").write_text("great\tnegative\t1\n")
    found = {r["scorer"]: r for r in results("plain.csv --grid thesis --lexicon-file nrc=nrc.txt")}
    assert found["afinn+opinion, enriched"]["cost"] == 0
    assert found["nrc, lemmas"]["cost"] == 0.5
    assert not any("mpqa" in name for name in found)
    assert "Rows with mpqa are left out" in caplog.text


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate plain.csv --scorer lexicon --folds 5", "3 messages cannot make 5 folds"),
        ("evaluate plain.csv --scorer lexicon --spans", "has no `spans`"),
        ("evaluate plain.csv --scorer lexicon --train rows.jsonl", "--train is for svm"),
        ("evaluate plain.csv --scorer lexicon --lexicon-preset slides", "'mpqa' is not installed"),
        ("evaluate plain.csv --grid regression", "row 2: there is no `score`"),
        ("evaluate absent.csv --scorer lexicon", "Cannot read absent.csv"),
        ("train regression plain.csv", "row 2: there is no `score`"),
        ("train regression rows.jsonl --out .", "holds something other than a model"),
        ("train lexicon", "Give a labelled FILE"),
    ],
)
def test_mistakes_are_named(command, message):
    with pytest.raises(UserError, match=message):
        run(command)
