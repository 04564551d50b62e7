import pytest
from playwright.sync_api import expect

from tests.web.sample import ODD, OUTAGE, fill
from tickertone.commands.serve import report
from tickertone_core.errors import UserError


@pytest.fixture
def write(file_store, tmp_path):
    def write(output=tmp_path / "report.html"):
        report(
            first="2020-03-24", last="2020-03-30", output=output, store=file_store.settings.store
        )
        return output

    return write


def test_a_report_has_links_and_no_text(file_store, write):
    fill(file_store)
    html = write().read_text()
    assert "<td>208</td>" in html
    assert "Acme Bank: surge in negative posts" in html
    assert "https://x.com/i/status/" in html
    assert "has an outage" not in html
    assert "lovely staff" not in html


def test_a_report_draws_offline_and_text_stays_text(file_store, write, page, monkeypatch):
    fill(file_store)
    monkeypatch.setenv("TICKERTONE_REPORT_TEXT", "true")
    page.goto(write().as_uri())
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    expect(page.get_by_role("heading", name=ODD.name)).to_be_visible()
    expect(page.get_by_text(OUTAGE).first).to_be_visible()


def test_a_report_needs_counts_and_never_overwrites_the_store(file_store, write, tmp_path):
    with pytest.raises(UserError, match="no counts yet"):
        write()
    fill(file_store)
    with pytest.raises(UserError, match="the store itself"):
        write(tmp_path / "web.db")
