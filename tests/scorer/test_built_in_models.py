"""What `svm`, `fast` and `best` all promise."""

import json
import random
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from scorer.model_folder import BUILT_IN
from scorer.registry import load_scorer
from scorer.training.written_rows import read_written
from tickertone_core.errors import UserError
from tickertone_core.schemas import Label
from tickertone_core.settings import Settings

NAMES = ["svm", "fast", "best"]


def frame(*rows):
    return pl.DataFrame(rows, {"text": pl.String, "target": pl.String}, orient="row")


@pytest.fixture(scope="module", params=NAMES)
def scorer(request):
    return load_scorer(request.param, Settings())


@pytest.fixture(scope="module", params=["fast", "best"])
def targeted(request):
    return load_scorer(request.param, Settings())


def test_a_score_is_the_same_to_the_last_bit_in_any_batch(scorer):
    posts = read_written(0).sample(300, seed=1).select("text", "target")
    whole = scorer.score(posts)
    order = random.Random(2).sample(range(len(posts)), len(posts))
    assert_frame_equal(scorer.score(posts[order]), whole[order], check_exact=True)
    for size in (1, 7):
        with ThreadPoolExecutor(3) as pool:
            parts = pool.map(scorer.score, posts.head(120).iter_slices(size))
        assert_frame_equal(pl.concat(parts), whole.head(120), check_exact=True)


def test_any_text_and_target_get_a_label_and_a_score_in_range(scorer):
    dice = random.Random(3)
    bits = [
        *"@$#\\[](){}*+?.|^'’\0\n\t é字😡\u200d\ue000",
        "aB",
        "http://",
        "[none]",
        "xxtarget",
        "12",
    ]
    rows = [
        (
            "".join(dice.choices(bits, k=dice.choice([0, 1, 9, 400]))),
            "".join(dice.choices(bits, k=dice.randrange(4))),
        )
        for _ in range(150)
    ]
    scores = scorer.score(frame(*rows, ("a" * 100_000, "a" * 10_000), (None, None)))
    assert scores.schema == pl.Schema({"label": Label, "score": pl.Float64})
    assert scores["label"].count() == len(rows) + 2
    assert scores["score"].is_between(-1, 1).all()


def test_no_rows_give_no_scores(scorer):
    assert scorer.score(frame()).shape == (0, 2)


def test_a_post_with_nothing_in_it_is_neutral(scorer):
    scores = scorer.score(frame(("", None), (" \n", "@acmebank")))
    assert scores.rows() == [("neutral", 0.0)] * 2


def test_the_targets_name_has_no_effect(targeted):
    names = ["Fidelity", "Unity", "Grim", "Zorblat"]
    scores = targeted.score(frame(*((f"I went to {name} on Monday", name) for name in names)))
    assert scores.n_unique() == 1


@pytest.mark.parametrize(
    ("text", "target", "label"),
    [
        ("@acmebank you debited me on Tuesday and haven’t reversed it", "@acmebank", "negative"),
        ("Thank you @acmebank, excellent service as always", "@acmebank", "positive"),
        ("@acmebank what are your opening hours?", "@acmebank", "neutral"),
        ("@user [number] Acme Bank God bless you", "Acme Bank", "noise"),
        ("Acme Bank 😡😡", "Acme Bank", "negative"),
        ("Acme Bank ❤️❤️", "Acme Bank", "positive"),
        ("Acme Bank #WorstServiceEver", "Acme Bank", "negative"),
        ("Acme Bank una be thief, my money no dey again", "Acme Bank", "negative"),
        ("$ACME breaking out, buying more calls", "$ACME", "positive"),
        ("$ACME is going lower, short it", "$ACME", "negative"),
    ],
)
def test_plain_cases(targeted, text, target, label):
    assert targeted.score(frame((text, target)))["label"].item() == label


def test_a_long_text_is_scored_by_its_part_about_the_target(targeted):
    joy = "We had a wonderful holiday and loved every minute. " * 20
    text = (
        f"{joy}Acme has the worst service and stole my money. {joy}Thank you Zorb, great service."
    )
    scores = targeted.score(frame((text, "Acme"), (text, "Zorb")))
    assert scores["label"].to_list() == ["negative", "positive"]


@pytest.mark.parametrize("name", NAMES)
def test_a_damaged_model_is_reported(name, tmp_path):
    folder = shutil.copytree(BUILT_IN / name, tmp_path / "model")
    largest = max(folder.iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[:1000])
    with pytest.raises(UserError, match="incomplete or damaged"):
        load_scorer(str(folder), Settings())


def test_a_model_in_another_format_is_refused(tmp_path):
    (tmp_path / "model.json").write_text(json.dumps({"kind": "fast", "format": 99}))
    with pytest.raises(UserError, match="another format"):
        load_scorer(str(tmp_path), Settings())


def test_best_is_within_its_size_limit():
    assert sum(path.stat().st_size for path in (BUILT_IN / "best").rglob("*")) <= 30_000_000


def test_scoring_imports_no_training_library():
    script = "import sys, scorer.best; print({'torch', 'sklearn', 'nltk'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
