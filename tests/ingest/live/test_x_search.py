import logging

import pytest

from ingest.live.clock import DAY, HOUR
from ingest.live.x.queries import clauses_for, query_for
from ingest.live.x.spans import Span
from tests.support import fake_x
from tests.support.live import Ingester, counted, gaps, in_a_gap, totals, x_settings
from tests.support.processes import free_port
from tickertone_core.errors import UnavailableError, UserError

SEARCH = "search/recent"


def flood(x, posts, text="@acme is awful", within=600):
    return [x.post(text, ago=within * n / posts) for n in range(posts)]


def test_every_page_is_read_and_nothing_is_read_twice(x, store):
    flood(x, 260)
    ingester = Ingester(x, store)
    ingester.poll()
    x.post("@boltbank is great")
    ingester.poll()
    Ingester(x, store).poll()
    assert (totals(store, "acme"), totals(store, "bolt")) == ({"negative": 260}, {"positive": 1})
    assert set(x.sent.values()) == {1}
    assert gaps(store, x.clock) == []


def test_a_page_may_end_among_posts_of_one_millisecond(x, db):
    flood(x, 140, within=0)
    Ingester(x, db).poll()
    assert counted(db, "acme") == x.sent.total() == 140


def test_a_post_that_is_not_yet_indexed_is_found_by_the_next_poll(x, db):
    ingester = Ingester(x, db)
    x.post("@acme just now")
    ingester.poll(after=1)
    ingester.poll()
    assert counted(db, "acme") == 1


@pytest.mark.parametrize(("asked", "new_names"), [("tweet", 0), ("tweet", 1), ("post", 1)])
def test_long_edited_and_own_posts_under_either_set_of_names(x, db, asked, new_names):
    x.new_names, x.accounts = new_names, {"Acme_Help": "7"}
    x.post("well " * 70 + "@acme is awful")
    x.post("@acme is great", edits=x.post("@acme is great!", ago=5))
    x.post("Acme Bank is sorry", author_id="7")
    ingester = Ingester(x, db, x_field_names=asked)
    ingester.poll()
    assert totals(db, "acme") == {"negative": 1, "positive": 1, "own": 1}
    assert ingester.health.spend["day"] == x.dollars()


def test_handles_are_looked_up_once_and_authors_never(x, db):
    x.accounts = {"acme": "6", "acme_help": "7", "boltbank": "8"}
    for _ in range(2):
        x.post("$ACME reports today", author_id="6")
        Ingester(x, db).poll()
    assert totals(db, "acme") == {"own": 2}
    assert len(x.asked("users/by")) == 1
    assert not any("expansions" in parameters for parameters in x.asked(SEARCH))


def test_a_restart_is_filled_by_search(x, store):
    Ingester(x, store).poll()
    x.clock.time += DAY
    flood(x, 30, within=DAY)
    Ingester(x, store).poll()
    assert counted(store, "acme") == 30
    assert gaps(store, x.clock) == []


def test_a_cursor_older_than_seven_days_leaves_a_gap_and_no_error(x, db):
    Ingester(x, db).poll()
    x.clock.time += 9 * DAY
    lost, found = x.post("@acme old", ago=8 * DAY), x.post("@acme newer", ago=6 * DAY)
    ingester = Ingester(x, db)
    ingester.poll()
    assert list(ingester.downstream.deliveries) == [str(found.id)]
    assert {gap.reason for gap in gaps(db, x.clock)} == {"older than X's recent search"}
    assert in_a_gap(lost, "acme", gaps(db, x.clock))
    assert not in_a_gap(found, "acme", gaps(db, x.clock))


def test_a_start_that_x_finds_too_old_is_moved_forward(x, db):
    Ingester(x, db).poll()
    x.clock.time += 9 * DAY
    x.post("@acme newer", ago=6 * DAY)
    x.faults[SEARCH] = [None, fake_x.invalid("since_id", "must be a tweet id created after")]
    ingester = Ingester(x, db)
    ingester.poll()
    ingester.poll()
    assert counted(db, "acme") == 1


def test_a_quiet_ticker_keeps_its_place_through_empty_pages(x, db):
    ingester = Ingester(x, db)
    for _ in range(10):
        ingester.poll(after=DAY)
    assert gaps(db, x.clock) == []
    assert x.dollars() == 0


def test_an_empty_page_with_a_token_is_not_the_end(x, db):
    x.post("@acme hello")
    x.faults[SEARCH] = [(200, {"meta": {"result_count": 0, "next_token": "f" * 16}})]
    Ingester(x, db).poll()
    assert counted(db, "acme") == 1


def test_data_beside_errors_is_kept(x, db):
    x.partial_errors = True
    x.post("@acme hello")
    Ingester(x, db).poll()
    assert counted(db, "acme") == 1


@pytest.mark.parametrize(
    ("fault", "said", "pause"),
    [
        (fake_x.NO_CREDITS, "credits", 900),
        (fake_x.USAGE_CAPPED, "monthly cap", HOUR),
        (fake_x.rate_limited(fake_x.FakeClock().now() + 60 + 400), "rate limit", 401),
        (fake_x.rate_limited(0), "rate limit", 60),
        (fake_x.BAD_GATEWAY, "502", 5),
        ((200, "<html>Sign in to this network</html>"), "late or broken", 5),
        ((200, {"errors": [{"title": "Service Unavailable"}]}), "in place of a page", 5),
        (fake_x.invalid("end_time", "must be 10 seconds before"), "clock", 5),
        (fake_x.LOST_ANSWER, "late or broken", 5),
        (fake_x.HANG, "ReadTimeout", 5),
    ],
)
def test_a_passing_failure_pauses_for_its_time_and_loses_nothing(x, db, fault, said, pause):
    post = x.post("@acme hello")
    x.faults[SEARCH] = [fault]
    ingester = Ingester(x, db, x_timeout=2 if fault == fake_x.HANG else 30)
    ingester.poll()
    assert said in ingester.health.problem
    assert ingester.health.alive_at is None
    assert in_a_gap(post, "acme", gaps(db, x.clock))
    ingester.poll(after=pause - 1)
    assert len(x.asked(SEARCH)) == 1
    ingester.poll(after=1)
    assert (counted(db, "acme"), ingester.health.problem, gaps(db, x.clock)) == (1, None, [])
    assert ingester.health.spend["day"] >= x.dollars()


def test_an_unreachable_x_costs_nothing(x, db):
    Ingester(x, db).poll()
    ingester = Ingester(
        x,
        db,
        x_api_url=f"http://127.0.0.1:{free_port()}",
        watch=[{"id": "acme", "cashtags": ["ACME"]}],
    )
    ingester.poll()
    assert "cannot be reached" in ingester.health.problem
    assert ingester.health.spend["day"] == 0


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        (fake_x.UNAUTHORIZED, "TICKERTONE_X_BEARER_TOKEN"),
        (fake_x.FORBIDDEN, "attach the app to a project"),
        (fake_x.invalid("query", "Reference to invalid operator 'cashtag'"), "x_cashtags = false"),
    ],
)
def test_a_refusal_stops_with_its_cure(x, db, fault, said):
    x.faults[SEARCH] = [fault]
    with pytest.raises(UserError, match=said):
        Ingester(x, db).poll()
    assert len(x.asked(SEARCH)) == 1


def test_the_token_never_reaches_a_log_or_an_error(x, db, caplog):
    caplog.set_level(logging.DEBUG)
    x.faults[SEARCH] = [fake_x.BAD_GATEWAY]
    ingester = Ingester(x, db)
    ingester.poll()
    ingester.poll()
    with pytest.raises(UserError) as error:
        Ingester(x, db, x_bearer_token=f"{fake_x.TOKEN}\nmore")
    assert "/2/tweets/search/recent" in caplog.text
    assert fake_x.TOKEN not in caplog.text + str(error.value)


def test_an_absent_downstream_holds_search_back_and_keeps_the_page(x, db):
    flood(x, 60)
    ingester, searches = Ingester(x, db), []

    def away():
        if len(searches) < 30:
            searches.append(len(x.asked(SEARCH)))
            assert db.coverage.gaps() == []
            raise UnavailableError("Kafka is away.")

    ingester.downstream.trouble = away
    ingester.poll()
    assert searches == [1] * 30
    assert counted(db, "acme") == x.sent.total() == 60


def test_a_crash_before_delivery_leaves_the_cursor(x, store):
    flood(x, 60)
    ingester = Ingester(x, store)
    ingester.downstream.trouble = lambda: 1 / (len(x.asked(SEARCH)) - 2)
    with pytest.raises(ZeroDivisionError):
        ingester.poll()
    Ingester(x, store).poll()
    assert counted(store, "acme") == 60
    assert sum(times > 1 for times in x.sent.values()) == 35


def test_two_ingesters_never_both_pay(x, store):
    first, second = Ingester(x, store), Ingester(x, store)
    for turn in range(12):
        x.post("@acme hello", ago=40)
        if not 4 <= turn < 9:  # It freezes past its lease, and wakes.
            first.poll(after=0)
        second.poll(after=0)
        x.clock.time += 10
    second.poll()
    assert first.downstream.deliveries and second.downstream.deliveries
    assert counted(store, "acme") == x.sent.total() == 12


def test_a_long_watchlist_is_packed_into_few_queries(x, db):
    tickers = [f"T{chr(65 + n // 26)}{chr(65 + n % 26)}" for n in range(200)]
    for ticker in tickers[::20]:
        x.post(f"${ticker} is great")
    ingester = Ingester(x, db, watch=[f"${ticker}" for ticker in tickers])
    ingester.poll()
    assert len(ingester.downstream.deliveries) == 10
    assert len(x.asked(SEARCH)) == 4


def test_an_entity_longer_than_a_query_is_covered_only_when_all_of_it_is_read(x, db):
    wide = {"id": "wide", "aliases": [f"Wide branch number {n}" for n in range(20)]}
    post = x.post("Wide branch number 19 is shut")
    x.faults[SEARCH] = [None, fake_x.BAD_GATEWAY]
    ingester = Ingester(x, db, watch=[wide])
    ingester.poll()
    assert in_a_gap(post, "wide", gaps(db, x.clock))
    ingester.poll()
    assert (counted(db, "wide"), gaps(db, x.clock)) == (1, [])


def test_names_stay_text_and_odd_tickers_become_words(x):
    entity = {
        "id": "odd",
        "name": 'A" OR from:b',
        "handles": ["odd", "odd.bsky.social"],
        "cashtags": ["brk.b", "ZENITHBANK"],
    }
    assert query_for(clauses_for(x_settings(x, [entity]))) == (
        '(@odd OR $BRK.B OR "ZENITHBANK" OR "A OR from:b" OR #AORfromb) -is:retweet'
    )
    assert '"brk.b"' in query_for(clauses_for(x_settings(x, [entity], x_cashtags=False)))


def test_spans_subtract():
    assert Span(0, 10).without([Span(8, 30), Span(2, 4), Span(3, 5)]) == [(0, 2), (5, 8)]
    assert Span(5, 3).without([]) == []


def test_a_post_that_cannot_be_read_is_a_gap_and_is_not_bought_again(x, db, monkeypatch):
    post, sell = x.post("@acme is awful", ago=60), x._sell
    monkeypatch.setattr(x, "_sell", lambda *sale: sell(*sale) | {"created_at": "soon"})
    for _ in range(2):
        Ingester(x, db).poll()
    assert in_a_gap(post, "acme", gaps(db, x.clock))
    assert x.sent.total() == 1
