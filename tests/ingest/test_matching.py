import polars as pl
import pytest

from ingest.matching import Matcher
from tests.support.posts import frame, post
from tickertone_core.settings import Settings
from tickertone_core.text import prepare
from tickertone_core.watchlist import Entity

MATCHER = Matcher(
    [
        Entity(id="gt", name="GTBank", handles=["gtbank", "gtbank_help"], aliases=["GT Bank"]),
        Entity(id="c", cashtags=["C"], account_ids=["42"]),
        Entity(id="brk", cashtags=["BRK.B"]),
        Entity(id="sg", name="Société Générale", aliases=["AT&T", "Macy's", "UBA"]),
        Entity(id="n26", handles=["N26"]),
        Entity(id="chase", name="Chase", match_name=False, handles=["Chase"]),
    ]
)


def found(text):
    return dict(MATCHER.mentions(frame([post(1, text)])).select("entity", "target").rows())


@pytest.mark.parametrize(
    ("text", "targets"),
    [
        ("@GTBank_Help hello @gtbank", {"gt": "@GTBank_Help"}),
        ("😡 @gtbank.Please help", {"gt": "@gtbank"}),
        ("#GTBank and $c", {"gt": "#GTBank", "c": "$c"}),
        ("gt  bank's app", {"gt": "gt  bank"}),
        ("($C) $BRK.B.", {"c": "$C", "brk": "$BRK.B"}),
        ("Sold $C.Then it rose", {"c": "$C"}),
        ("SOCIÉTÉ GÉNÉRALE", {"sg": "SOCIÉTÉ GÉNÉRALE"}),
        (
            "Socie\u0301te\u0301\u00a0Ge\u0301ne\u0301rale",
            {"sg": "Socie\u0301te\u0301 Ge\u0301ne\u0301rale"},
        ),
        ("AT&amp;T", {"sg": "AT&T"}),
        ("Macy’s", {"sg": "Macy’s"}),
        ("@N26 50000 gone", {"n26": "@N26"}),
        ("my money is gone...@gtbank.Please refund me", {"gt": "@gtbank"}),
        ("各地的$C会员 @gtbankさん", {"c": "$C", "gt": "@gtbank"}),
        ("GT \nBank, $C.It is up", {"gt": "GT \nBank", "c": "$C"}),
        ("0123456789Gtbank", {"gt": "Gtbank"}),
    ],
)
def test_a_term_matches_whole_and_in_any_case(text, targets):
    assert found(text) == targets


@pytest.mark.parametrize(
    "text",
    [
        "@gtbank_ghana",
        "@mygtbank",
        "@Chase48291037 and @chase.bsky.social",
        "$CRM US$C $5 C",
        "$C.X $BRK",
        "Cuba ṣuba ubaé",
        "help@gtbank.com",
        "AT&amp;amp;T",
        "a car chase",
        "",
    ],
)
def test_near_misses_do_not(text):
    assert found(text) == {}


def test_own_comes_before_reposts_and_holds_only_for_that_entity():
    posts = [
        post(1, "@gtbank $C", username="GTBank_Help", is_repost=True),
        post(2, "@gtbank $C", author_id="42"),
    ]
    assert MATCHER.mentions(frame(posts))["column"].to_list() == ["own", "reposts", None, "own"]


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("acct 0123456789.", "acct [number]."),
        ("0803 123 4567 or 0803-123-4567", "[number] or [number]"),
        ("0123 - 456 - 789, 0123\u202f456\u2013789", "[number], [number]"),
        ("(0803) 123456 or 0803.123.456", "([number] or [number]"),
        ("josé@bücher.de", "[email]"),
        ("@N26 50000 at 155.25 - 160.50", "@N26 50000 at 155.25 - 160.50"),
        ("acct0123456", "acct[number]"),
        ("ada.o+1@mail.example.ng wrote", "[email] wrote"),
        ("N150,000 on 123456", "N150,000 on 123456"),
    ],
)
def test_numbers_and_addresses_are_masked(text, masked):
    assert prepare(pl.Series([text, masked])).to_list() == [masked, masked]


def test_presets_avoid_everyday_words():
    matcher = Matcher(Settings(preset=["nigerian-banks", "us-banks", "uk-banks"]).watchlist)
    text = "access to the zenith, @efirstbank: chase a U.S. bank, plan C"
    assert matcher.mentions(frame([post(1, text)])).is_empty()
