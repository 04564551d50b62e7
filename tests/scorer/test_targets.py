import polars as pl
import pytest

from scorer.targets import KINDS, TARGET, focus, kinds_of, mask_target
from scorer.tokens import tokenise, word


def masked(text, target):
    posts = pl.DataFrame(
        {"text": [text], "target": [target]}, schema_overrides={"target": pl.String}
    )
    return mask_target(posts)


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        ("@AcmeBank @acmebank_help hello", "@AcmeBank", "T T hello"),
        ("@acmebank_help is Acme Bank open", "@acmebank_help", "T is T open"),
        ("@acmebank and @acmebank_ghana", "@acmebank", "T and @acmebank_ghana"),
        ("$C beats $CRM and c", "$c", "T beats $CRM and c"),
        ("UBA in Cuba #uba", "UBA", "T in Cuba #T"),
        ("AT&T (US) is down", "AT&T (US)", "T is down"),
        ("Société Générale falls", "société générale", "T falls"),
        ("a.b or axb", "a.b", "T or axb"),
        ("nothing to mask", None, "nothing to mask"),
        ("nothing to mask", "@", "nothing to mask"),
        (f"forged {TARGET}", None, "forged  "),
    ],
)
def test_masks_the_target_and_nothing_else(text, target, expected):
    assert masked(text, target).item().replace(TARGET, "T") == expected


def test_kind_comes_from_the_targets_first_character():
    posts = pl.DataFrame({"target": [None, "", "@acme", "Acme", "$ACME"]})
    assert [KINDS[kind] for kind in kinds_of(posts)] == [
        "none",
        "none",
        "handle",
        "name",
        "cashtag",
    ]


def test_a_long_text_is_cut_to_the_sentences_about_the_target():
    filler = "The garden looked lovely in the sun. " * 30
    text = f"{filler}Acme took $1.50 twice. They never replied. {filler}"
    part = focus(masked(text, "Acme")).item()
    assert part.strip() == f"{TARGET} took $1.50 twice. They never replied"


def test_the_target_is_reached_in_a_long_text_with_no_full_stops():
    part = focus(masked("word " * 5000 + "Acme is slow " + "word " * 5000, "Acme")).item()
    assert f"{TARGET} is slow" in part
    assert len(part) <= 600


def test_tokens_cover_hashtags_emoji_and_curly_quotes():
    tokens = tokenise(
        pl.Series(["Can’t pay😡😡 #WorstBank", "", "@AcmeBank https://example.com/a 25%"])
    )
    expected = ["cant", "pay", "😡", "😡", "#", "worst", "bank", "@acmebank", "http", "00", "%"]
    assert tokens.words.tolist() == [word(spelling) for spelling in expected]
    assert tokens.starts.tolist() == [0, 7, 7, 11]
