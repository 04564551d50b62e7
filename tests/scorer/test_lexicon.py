import math
import random
from dataclasses import replace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from scorer.labelled import read_labelled
from scorer.lexicon.counting import LexiconScorer, verdicts_for
from scorer.lexicon.learning import train
from scorer.lexicon.merge import RULES
from scorer.lexicon.setup import PRESETS, Setup
from scorer.lexicon.weights import Weights
from scorer.registry import load_scorer
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings, load_settings

LISTS = {
    "first": "word,polarity,pos\nlike,positive,verb\nlike,neutral,noun\nwin,1,adverb\n"
    "cheap,1,adverb\nsharp,1,adverb\nprofit,1,noun\nprofit,-1,verb\n",
    "second": "word,polarity\ngood,1\nlike,-1\nwin,1\ncheap,-1\nsharp,-1\nprofit,-1\nbad,-1\n",
    "third": "word,polarity\nlike,-1\nwin,1\ncheap,-1\nprofit,-1\nthe,1\n",
}


@pytest.fixture
def setup(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, content in LISTS.items():
        (tmp_path / name).write_text(content)
    return Setup(tuple(LISTS))


def posts(*texts, target=None):
    schema = {"text": pl.String, "target": pl.String}
    return pl.DataFrame({"text": texts, "target": [target] * len(texts)}, schema)


def reason(setup, text):
    found = LexiconScorer(setup).explain(posts(text))[0][-1]
    return found["polarity"], found["rule"][0], found["lexicons"]


def nets(setup, *texts):
    return LexiconScorer(setup).score(posts(*texts))["net_words"].to_list()


def test_rule_1_the_only_lexicon_decides(setup):
    assert reason(setup, "good") == ("positive", "1", ["second"])


def test_rule_2_the_first_lexicon_beats_a_majority_where_its_part_of_speech_matches(setup):
    assert reason(setup, "a profit") == ("positive", "2", ["first"])
    assert reason(setup, "they profit") == ("negative", "2", ["first"])
    assert nets(setup, "a profit", "they profit", "they", "profit") == [1, -1, 0, 1]


def test_rule_3_all_agree(setup):
    assert reason(setup, "win") == ("positive", "3", ["first", "second", "third"])


def test_rule_4_the_majority(setup):
    assert reason(setup, "cheap") == ("negative", "4", ["second", "third"])


def test_rule_5_a_tie_is_neutral(setup):
    assert reason(setup, "sharp") == ("neutral", "5", ["first", "second"])


def test_in_a_union_a_word_on_both_lists_cancels(setup):
    assert nets(replace(setup, merge="union"), "cheap", "win", "bad") == [0, 1, -1]


def test_the_four_scores(setup):
    reference = pl.Series(["good good day day", "bad day", "day"])
    scorer = LexiconScorer(setup, Weights.fit(reference, setup.cleaning))
    good, bad, unseen = 2 / 4 * math.log(2), 1 / 2 * math.log(2), 3 / 7 * math.log(2)
    row = scorer.score(posts("Good, #goooood and BAD win 3am @win")).row(0)
    assert row[0] == "positive"
    wp = 2 * good + unseen
    assert row[1:] == pytest.approx((2 / 5, 3 - 1, 3 / 5, wp - bad, wp / 5), abs=1e-3)


@pytest.mark.parametrize(
    ("scope", "expected"),
    [("off", [1, 2, 2, 0, 1]), ("punctuation", [-1, 0, -2, 0, 1]), ("window", [-1, -2, 0, 0, 1])],
)
def test_the_negation_scopes(setup, scope, expected):
    texts = "isn't good", "not good, good", "not a b c d good good", "not", "good"
    assert nets(replace(setup, negation=scope), *texts) == expected


def test_stems_lemmas_and_stop_words(setup):
    texts = "won", "goodness", "the"
    assert nets(setup, *texts) == [0, 0, 1]
    assert nets(replace(setup, form="lemma"), *texts) == [1, 0, 1]
    assert nets(replace(setup, form="stem", stop_words=True), *texts) == [0, 1, 0]
    scorer = LexiconScorer(replace(setup, stop_words=True, negation="punctuation"))
    assert scorer.score(posts("it is very good."))["positive_share"][0] == 1 / 2


def test_enrichment_adds_and_removes_words(tmp_path):
    texts = "shares", "takeovers", "indebted", "hodl"
    assert nets(replace(PRESETS["thesis"], enrichment=()), *texts) == [1, 0, 1, 0]
    assert nets(PRESETS["thesis"], *texts) == [0, -1, -1, 0]
    (tmp_path / "own").write_text("HODL\tpositive\nindebted\t0\n")
    own = replace(PRESETS["thesis"], enrichment=("finance", str(tmp_path / "own")))
    assert nets(own, *texts) == [0, -1, 0, 1]


def test_the_default_uses_all_five_rules_and_reads_plain_cases():
    assert set(RULES[:5]) <= set(verdicts_for(PRESETS["default"])["rule"])
    texts = "Great service, I love it", "Shares plunge", "This is not good", "It opens at nine", ""
    labels = load_scorer("lexicon", Settings()).score(posts(*texts))["label"]
    assert labels.to_list() == ["positive", "negative", "negative", "neutral", "neutral"]


def test_a_targets_name_is_not_praise(setup):
    rows = pl.concat(
        [posts("Good Bank is bad", target=name) for name in ("Good Bank", None, "$GOOD")]
    )
    assert LexiconScorer(setup).score(rows)["net_words"].to_list() == [-1, 0, 0]


@pytest.mark.parametrize("preset", ["default", "thesis"])
def test_a_post_scores_the_same_in_any_batch_and_its_explanation_adds_up(preset):
    choose = random.Random(3)
    words = "not good bad , . to the fine love never loss 3 @a no trust".split()  # noqa: SIM905
    texts = [" ".join(choose.choices(words, k=choose.randrange(8))) for _ in range(60)]
    rows, scorer = posts(*texts, target="Trust"), LexiconScorer(PRESETS[preset])
    together = scorer.score(rows)
    assert_frame_equal(
        together, pl.concat(map(scorer.score, rows.iter_slices(1))), check_exact=True
    )
    signs = {"positive": 1, "negative": -1, "neutral": 0}
    explained = [sum(signs[w["polarity"]] for w in words) for words in scorer.explain(rows)]
    assert explained == together["net_words"].to_list()
    assert scorer.score(rows.clear()).schema == together.schema


def test_settings_change_the_preset_and_the_version(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    default = load_scorer("lexicon", load_settings())
    monkeypatch.setenv("TICKERTONE_LEXICON_LISTS", "afinn, vader")
    monkeypatch.setenv("TICKERTONE_LEXICON_ENRICHMENT", "none")
    changed = load_scorer("lexicon", load_settings())
    assert changed.setup == replace(default.setup, lists=("afinn", "vader"), enrichment=())
    assert changed.version != default.version


def test_a_trained_folder_learns_words_and_needs_no_other_file(setup, tmp_path):
    lines = ["text,label", *["so purple,positive", "so cheap,positive", "so bad,negative"] * 60]
    (tmp_path / "rows.csv").write_text("\n".join([*lines, *["so good,neutral"] * 60]))
    rows = read_labelled(tmp_path / "rows.csv")
    assert train([rows], rows["text"], setup, tmp_path / "mine") == 3
    for name in LISTS:
        (tmp_path / name).unlink()
    scores = load_scorer("mine", Settings()).score(posts("purple", "cheap", "good", "bad", "win"))
    assert scores["net_words"].to_list() == [1, 1, 0, -1, 1]
    (tmp_path / "mine" / "verdicts.parquet").write_text("broken")
    with pytest.raises(UserError, match="damaged"):
        load_scorer("mine", Settings())
