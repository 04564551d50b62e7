import json

import polars as pl
import pytest
from typer.testing import CliRunner

from scorer.fast import FastScorer
from scorer.registry import load_scorer
from scorer.targets import GENRES
from scorer.training import model_labels
from scorer.training.augment import reverse_moves, splice
from scorer.training.corpus import COLUMNS, SOURCES, hold_out, objective
from scorer.training.lessons import gather, mixture
from scorer.training.streams import read_streams
from scorer.training.written_rows import read_written
from tickertone.commands.train import app
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings


def train(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def labels(folder, *texts):
    posts = pl.DataFrame({"text": texts, "target": "Acme"})
    return load_scorer(str(folder), Settings()).score(posts)["label"].to_list()


def manifest(folder):
    return json.loads((folder / "model.json").read_text())


def write_rows(path, rows):
    path.write_text(
        "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows)
    )
    return path


@pytest.fixture
def sentiment140(tmp_path):
    rows = [("0", "gloomy café, dreadful rain")] * 30 + [("4", "sunny picnic, lovely day")] * 30
    lines = [
        f'"{label}","1","Mon Apr 06 22:19:45 PDT 2009","NO_QUERY","a","{text}"\n'
        for label, text in rows
    ]
    path = tmp_path / "training.csv"
    path.write_text("".join(lines), encoding="latin-1")
    return path


@pytest.mark.parametrize("learner", ["svm", "bayes"])
def test_svm_learns_from_sentiment140s_own_format(sentiment140, tmp_path, learner):
    train("svm", sentiment140, "--out", tmp_path / "m", "--learner", learner, "--sample", 20)
    assert manifest(tmp_path / "m")["rows"] == 20
    found = labels(tmp_path / "m", "café", "picnics", "the of @someone")
    assert found == ["negative", "positive", "neutral"]


def test_svm_refuses_a_file_with_one_class(tmp_path):
    path = write_rows(tmp_path / "a.jsonl", [("fine", "positive"), ("so so", "neutral")])
    with pytest.raises(UserError, match="two classes"):
        train("svm", path, "--out", tmp_path / "m")
    assert not (tmp_path / "m").exists()


def test_a_folder_of_other_files_is_not_written_into(sentiment140, tmp_path):
    with pytest.raises(UserError, match="other than a model"):
        train("svm", sentiment140, "--out", tmp_path)


def test_fast_learns_a_users_own_words_and_is_seeded(tmp_path):
    places = [f"{a}{b}ton" for a in "bcdfgh" for b in "aeiou"]
    lines = [
        f"Acme {place} is {word},{label},Acme"
        for place in places
        for word, label in (("zorby", "positive"), ("glumph", "negative"))
    ]
    path = tmp_path / "own.csv"
    path.write_text("\n".join(["text,label,target", *lines]))
    for name in ("a", "b"):
        train("fast", "--add", path, "--out", tmp_path / name)
    assert labels(tmp_path / "a", "Acme is zorby", "Acme is glumph") == ["positive", "negative"]
    assert manifest(tmp_path / "a") == manifest(tmp_path / "b")


def test_fast_says_what_it_needs(tmp_path):
    with pytest.raises(UserError, match="--add"):
        train("fast", "--out", tmp_path / "m")
    with pytest.raises(UserError, match="known training set"):
        train("fast", tmp_path, "--out", tmp_path / "m")


def test_test_texts_and_non_commercial_sets_are_kept_out(tmp_path):
    write_rows(
        tmp_path / "banks.train.jsonl", [("@a Slow app!", "negative"), ("good app", "positive")]
    )
    write_rows(tmp_path / "other.test.jsonl", [("RT @b slow app https://example.com", "negative")])
    write_rows(tmp_path / "semeval-microblogs.train.jsonl", [("going up", "positive")])
    lessons = gather(tmp_path, [])
    public = pl.concat([lessons.learn, lessons.check]).remove(source="written")
    assert public["text"].to_list() == ["good app"]
    assert not {"airline", "phrasebank", "semeval-headlines", "semeval-microblogs"} & set(SOURCES)


def test_written_rows_are_filled_in_and_held_out_by_line():
    rows = read_written(0)
    assert not rows["text"].str.contains(r"[{}|]").any()
    assert rows.select(pl.col("text").str.contains(pl.col("target"), literal=True).all()).item()
    learn, check = hold_out(rows)
    assert len(check) > 0
    assert not set(learn["key"]) & set(check["key"])


def test_a_stream_gives_up_the_reposts_of_a_test_post(tmp_path):
    tested = "my transfer left on Monday and has still not reached my landlord, what is going on"
    (tmp_path / "labelled").mkdir()
    (tmp_path / "streams").mkdir()
    write_rows(tmp_path / "labelled/banks.train.jsonl", [("good app", "positive")])
    write_rows(tmp_path / "labelled/banks.test.jsonl", [(f"@AcmeBank {tested}", "negative")])
    texts = [f"RT @ada: @AcmeBank {tested[:70]}…", "Is @AcmeBank open on Friday?"]
    pl.DataFrame({"text": texts}).write_csv(tmp_path / "streams/nigerian-banks.csv")
    found = gather(tmp_path, []).learn.filter(source="bank-stream")
    assert found.select("text", "target", "label").rows() == [(texts[1], "@AcmeBank", None)]
    assert read_streams(tmp_path / "absent", found["key"]).is_empty()


def test_a_model_label_finds_its_post_and_target_by_digest(tmp_path, monkeypatch):
    posts = pl.DataFrame({"text": ["🙂 thanks Acme", "something else"], "key": ["a", "b"]})
    digest = model_labels.digests(posts["text"])[0]
    rows = f"digest,start,length,label\n{digest},9,4,positive\n000000000000,0,1,negative\n"
    (tmp_path / "shops.csv").write_text(rows)
    monkeypatch.setattr(model_labels, "_FOLDER", tmp_path)
    found = model_labels.model_labelled(posts)
    assert found.rows() == [("🙂 thanks Acme", "Acme", "positive", "a", "shops")]


def test_a_spliced_post_names_its_own_target_and_is_held_to_no_label():
    names = [f"Bank{letter}" for letter in "abcdefgh"]
    rows = pl.DataFrame(
        {"text": [f"{name} took my card, shame on {name}" for name in names], "target": names}
    ).with_columns(label=pl.lit("negative"), key="target", source=pl.lit("banks"))
    spliced = splice(rows, seed=0)
    named = spliced["text"].str.extract_all(r"Bank\w").list.unique().to_list()
    assert named == [[name] for name in names]
    assert objective(spliced)[0].all()


def test_a_reversed_post_swaps_whole_words_and_loses_its_label():
    texts = ["$ACME Beats estimates, shares up", "$ACME sets update call"]
    rows = pl.DataFrame({"text": texts, "label": "positive", "source": "finnews"})
    assert reverse_moves(rows).select("text", "label").rows() == [
        ("$ACME Misses estimates, shares down", None)
    ]


def test_a_mixture_takes_a_share_of_the_written_rows():
    whole, half = (len(mixture(COLUMNS.to_frame(), {"written": n}, 0, False)) for n in (1, 0.5))
    assert half == whole // 2


def test_a_headline_is_read_as_news_only_by_a_model_trained_that_way(tmp_path):
    texts = ["Acme cuts its dividend", "I cut my hair", "Acme cuts jobs https://example.com/a"]
    posts = pl.DataFrame({"text": texts, "target": None})

    def genres():
        return [GENRES[index] for index in FastScorer(tmp_path / "m").read(posts)[1]]

    rows = [(f"{label} day {n}", label) for n in "abcdefgh" for label in ("positive", "negative")]
    train("fast", "--add", write_rows(tmp_path / "own.jsonl", rows), "--out", tmp_path / "m")
    assert genres() == ["news", "none", "news"]
    earlier = {key: value for key, value in manifest(tmp_path / "m").items() if key != "chatter"}
    (tmp_path / "m/model.json").write_text(json.dumps(earlier))
    assert genres() == ["none", "none", "news"]
