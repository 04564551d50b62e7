from pathlib import Path

import pytest

from scripts.settings_reference import reference
from tickertone_core.errors import UserError
from tickertone_core.settings import load_settings

BANK = '[[watch]]\nid = "a"\nname = "A Bank"\n'


def load(toml, **options):
    Path("tickertone.toml").write_text(toml)
    settings = load_settings(**options)
    assert settings.watchlist is not None
    return settings


@pytest.mark.parametrize(
    ("toml", "named"),
    [
        (BANK + BANK.replace('"a"', '"b"') + 'timezone = "Lagos"', r"watch\[2\].timezone: 'Lagos'"),
        (BANK + 'handle = ["a"]', r"watch\[1\].handle: no such key"),
        (BANK + 'handles = ["a b"]', r"watch\[1\].handles\[1\]: 'a b' is not a handle"),
        (BANK + 'price = { closes_at = "late" }', r"watch\[1\].price.closes_at"),
        ('[[watch]]\nid = "a"', "needs a name, handles"),
        (BANK * 2, "watch.id: 'a' is used 2 times"),
        ('watch = ["JPM"]', "single quotes"),
        ('x_bearer_token = "abc"', "Set TICKERTONE_X_BEARER_TOKEN"),
        ('preset = "mars-banks"', "nigerian-banks"),
        ("store = ", "line 1|end of document"),
    ],
)
def test_a_mistake_is_named_with_its_key(toml, named):
    with pytest.raises(UserError, match=named):
        load(toml)


def test_options_beat_variables_which_beat_the_file(monkeypatch):
    monkeypatch.setenv("TICKERTONE_STORE", "variable.db")
    monkeypatch.setenv("TICKERTONE_SCORER", "svm")
    settings = load('\ufeffstore = "file.db"\ntext_days = 3', scorer="fast")
    assert (settings.text_days, settings.store, settings.scorer) == (3, "variable.db", "fast")


def test_watchlists_add_up_and_a_word_extends_the_entity_with_its_id(monkeypatch):
    monkeypatch.setenv("TICKERTONE_WATCH", "@Monzo, $MONZO")
    settings = load(BANK + 'timezone = "africa/lagos"', preset=["uk-banks"], watch=["$A"])
    entities = {entity.id: entity for entity in settings.watchlist}
    assert (entities["a"].cashtags, entities["a"].timezone) == (("A",), "Africa/Lagos")
    assert (entities["monzo"].handles, entities["monzo"].cashtags) == (("Monzo",), ("MONZO",))
    assert "hsbc" in entities


def test_a_secret_can_come_from_a_file(monkeypatch, tmp_path):
    (tmp_path / "TICKERTONE_REDIS_PASSWORD").write_text("tulip\n")
    monkeypatch.setenv("TICKERTONE_SECRETS_DIR", str(tmp_path))
    assert load("").redis_password.get_secret_value() == "tulip"


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "settings.md"
    assert page.read_text() == reference(), (
        "run: python scripts/settings_reference.py > docs/settings.md"
    )
