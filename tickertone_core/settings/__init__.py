"""Settings come from the command line, else `TICKERTONE_` variables, else `tickertone.toml`."""

import os
import tomllib
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_settings import (
    BaseSettings,
    EnvSettingsSource,
    SecretsSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from tickertone_core.errors import UserError
from tickertone_core.presets import preset_entities
from tickertone_core.settings.dashboard import DashboardSettings
from tickertone_core.settings.lexicon import LexiconSettings
from tickertone_core.settings.pipeline import KafkaSettings, PipelineSettings
from tickertone_core.settings.prices import PriceSettings
from tickertone_core.settings.sources import SourceSettings
from tickertone_core.watchlist import Entity, combine

DEFAULT_FILE = Path("tickertone.toml")


class Settings(
    PipelineSettings,
    SourceSettings,
    PriceSettings,
    LexiconSettings,
    DashboardSettings,
    KafkaSettings,
):
    """Every setting. Built directly, it holds the defaults and reads nothing."""

    model_config = {"extra": "forbid", "hide_input_in_errors": True}  # noqa: RUF012

    @cached_property
    def watchlist(self) -> list[Entity]:
        return combine([e for name in self.preset for e in preset_entities(name)], self.watch)


class _Environment(BaseSettings, Settings):
    model_config = SettingsConfigDict(env_prefix="TICKERTONE_", env_ignore_empty=True)


def load_settings(config: Path | None = None, **options: Any) -> Settings:
    """Options that are None were not given. Watchlists from every place add up."""
    path = config or Path(os.environ.get("TICKERTONE_CONFIG") or DEFAULT_FILE)
    given = {name: value for name, value in options.items() if value is not None}
    layers = {
        str(path): _read_file(path) if path != DEFAULT_FILE or config or path.exists() else {},
        "the TICKERTONE_ variables": _read_environment(),
        "the options": given,
    }
    merged: dict[str, Any] = {"watch": [], "preset": []}
    for origin, values in layers.items():
        layer = _validate(values, origin)
        for name in layer.model_fields_set:
            value = getattr(layer, name)
            merged[name] = merged[name] + value if name in ("watch", "preset") else value
    return Settings.model_construct(**merged)


def is_secret(name: str) -> bool:
    return "SecretStr" in str(Settings.model_fields[name].annotation)


def _read_file(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read the settings in {path}: {error.strerror}.") from None
    except ValueError as error:
        raise UserError(f"{path} is not valid UTF-8 TOML: {error}.") from None
    for name in values.keys() & Settings.model_fields.keys():
        if is_secret(name):
            raise UserError(f"{path}: {name} is a secret. Set TICKERTONE_{name.upper()} instead.")
    return values


def _read_environment() -> dict[str, Any]:
    secrets = os.environ.get("TICKERTONE_SECRETS_DIR") or None
    try:
        return SecretsSettingsSource(_Environment, secrets)() | EnvSettingsSource(_Environment)()
    except SettingsError as error:
        raise UserError(
            f"A TICKERTONE_ variable that holds a table must be JSON: {error}"
        ) from None


def _validate(values: dict[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        # A misspelt key is the cause of the "missing" one beside it, so it is named first.
        first = min(error.errors(), key=lambda e: e["type"] != "extra_forbidden")
        key = "".join(f"[{p + 1}]" if isinstance(p, int) else f".{p}" for p in first["loc"])
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            cause = "no such key (see docs/settings.md)"
        elif first["type"] == "tuple_type":
            cause = 'write a list, such as ["one", "two"]'
        raise UserError(f"In {origin}, {key.lstrip('.')}: {cause}.") from None
