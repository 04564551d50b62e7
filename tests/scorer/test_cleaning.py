import random

import polars as pl
import pytest

from scorer.cleaning import ONWUEGBUCHE, Cleaning
from scorer.dictionary import WordIndex, look_up


def words(cleaning, text):
    return cleaning.words(pl.Series([text], dtype=pl.String)).to_list()[0]


def test_the_svm_set_up_leaves_only_stems_of_content_words():
    text = (
        "RT @acme_help: Na 3 FAILED transfers ooo!! #Charges $ACME https://t.co/x1 [number] [email]"
    )
    assert words(ONWUEGBUCHE, text) == ["fail", "transfer", "charg"]


@pytest.mark.parametrize("text", ["", None, "@acme https://example.com/a 42 the", "[number]"])
def test_a_post_may_have_nothing_left(text):
    assert words(ONWUEGBUCHE, text) == []


def test_the_slides_steps():
    cleaning = Cleaning(digits="drop_leading", shorten_runs=True)
    assert words(cleaning, "Yeeeeeehaaaaa at 3am, #PS4 is goooood!") == [
        *("yeehaa", "at", "ps4", "is", "good")
    ]


def test_apostrophes_accents_hyphens_and_marks():
    cleaning = Cleaning(keep_hyphens=True, keep_marks=",")
    assert words(cleaning, "Don’t, can't - Café cash-strapped") == [
        *("dont", ",", "cant", "café", "cash-strapped")
    ]


def test_lemmas_are_words_where_stems_are_not():
    text = "profits rose computing zzzq"
    assert words(Cleaning(form="lemma"), text) == ["profit", "rise", "compute", "zzzq"]
    assert words(Cleaning(form="stem"), text) == ["profit", "rose", "comput", "zzzq"]


@pytest.mark.parametrize("size", [0, 1, 5000])
def test_the_word_index_agrees_with_a_dict(size):
    listed = [f"w{n}" for n in random.Random(1).sample(range(10_000), size)]
    positions = {word: position for position, word in enumerate(listed)}
    asked = [f"w{n}" for n in range(10_000)]
    found = WordIndex(pl.Series(listed, dtype=pl.String)).find(pl.Series(asked))
    assert found.tolist() == [positions.get(word, -1) for word in asked]


def test_synonyms_share_a_synset_and_opposites_a_frame():
    assert look_up(pl.Series(["car", "automobiles", "zzzq"]), "synset").to_list() == [
        *("car.n.01", "car.n.01", None)
    ]
    for frames in look_up(pl.Series(["soared", "plummeted"]), "frames"):
        assert "Change_position_on_a_scale" in frames
