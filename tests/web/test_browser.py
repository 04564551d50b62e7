"""The page in Chromium, against the real server."""

from datetime import timedelta

from playwright.sync_api import expect

from tests.support.scored import add_closes, scored
from tests.web.sample import ACME, END, MARKUP, ODD, OUTAGE, fill
from tickertone_core.watchlist import Entity


def test_overview_to_bank_to_day_to_posts(file_store, address, page):
    fill(file_store)
    page.goto(address)
    expect(page.get_by_text("the latest day with counts")).to_be_visible()
    expect(page.get_by_role("row", name="Acme Bank")).to_contain_text("64▲ 167%")
    expect(page.get_by_role("row", name="Odd")).to_contain_text(ODD.name)
    expect(page.get_by_text("Acme Bank: surge in negative posts")).to_be_visible()
    expect(page.get_by_text("<a href='/x'>Odd</a><scri…")).to_be_attached()  # In the totals chart.

    page.get_by_role("link", name="Acme Bank").first.click()
    chart = page.get_by_role("img", name="Counts, sentiment and price over time")
    chart.locator(".bars .point").nth(59).click(force=True)  # The last negative bar of 30 days.
    expect(page.get_by_role("heading", name="Monday 30 March 2020")).to_be_visible()
    expect(page.get_by_role("region", name="Terms that rose most")).to_contain_text("outage")

    page.reload()  # The address alone brings the view back.
    complaints = page.get_by_role("region", name="Complaints", exact=True)
    complaints.get_by_role("link", name="Show all 64").click()
    expect(complaints.get_by_role("link", name="Open post")).to_have_count(64)
    complaints.get_by_label("Topic").select_option("app and login")
    expect(complaints.get_by_role("listitem")).to_have_count(40)
    expect(complaints.get_by_role("listitem").first).to_contain_text(OUTAGE)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    assert "slow transfer" in download.value.path().read_text()


def test_new_posts_appear_without_a_reload(file_store, address, page):
    page.goto(f"{address}#/day?entity=acme")
    expect(page.get_by_text("No posts have been counted yet")).to_be_visible()
    page.evaluate("window.sameDocument = true")
    fill(file_store)
    link = page.get_by_role("link", name="Show all")
    link.focus()
    file_store.add(scored(ACME, [END - timedelta(seconds=1)], text="just posted"))
    expect(page.get_by_text("just posted")).to_be_visible()
    expect(link).to_be_focused()
    assert page.evaluate("window.sameDocument")


def test_by_keyboard_on_a_phone(file_store, address, page):
    fill(file_store)
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    page.goto(address)
    for link, heading in [
        ("Acme Bank", "Posts by day"),
        ("Hourly", "Posts by hour"),
        ("30 Mar 2020, 23:00", "Most negative"),
        ("Against price", "No prices in this range"),
    ]:
        page.get_by_role("link", name=link).first.press("Enter")
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_label("From").press_sequentially("03202020", delay=150)
    expect(page).to_have_url(f"{address}#/price?from=2020-03-20&to=2020-03-30&entity=acme")


def test_prices_and_a_silent_source(file_store, address, page):
    fill(file_store)
    add_closes(file_store, ACME, "2020-03-20", [5, 4, 1, 4, 5, 4, 2, 5, 6, 5, 3, 6, 7])
    source = {"alive_at": END.timestamp(), "silent_after": 120, "problem": MARKUP}
    file_store.documents("sources").put({"x": source | {"spend": {"day": 1.2, "day_cap": 2.5}}})
    page.goto(f"{address}#/price?entity=acme")
    expect(page.get_by_text("Prices are stale.")).to_be_visible()
    expect(page.get_by_text("Too little data to say.")).to_be_visible()
    expect(page.get_by_text("Dashed lines run under higher lows")).to_be_visible()
    page.goto(f"{address}#/alerts")
    expect(page.get_by_role("heading", name="The x source has gone silent")).to_be_visible()
    expect(page.get_by_role("row", name="silent")).to_contain_text(f"{MARKUP}$1.20 of $2.50")


def test_only_the_demo_is_marked_as_one(file_store, address, page):
    file_store.remember([Entity(id="demo.acme", name="Acme")])
    page.goto(address)
    expect(page.get_by_text("Demo data.")).to_be_visible()
    fill(file_store)
    expect(page.get_by_text("Demo data.")).to_be_hidden()


def test_a_bad_address_says_what_to_do(file_store, address, page):
    fill(file_store)
    page.goto(f"{address}#/entity?entity=nobody")
    expect(page.get_by_role("alert")).to_contain_text("It has: acme, odd")
    page.get_by_role("link", name="Back to the overview").click()
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
