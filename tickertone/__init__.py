"""Sentiment counts for banks and tickers."""

from typing import TYPE_CHECKING, Any

from tickertone_core.errors import UserError

if TYPE_CHECKING:
    from tickertone.api import counts, score

__all__ = ["UserError", "counts", "score"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, because the command line imports this package too.
    if name in __all__:
        from tickertone import api

        return getattr(api, name)
    raise AttributeError(f"module 'tickertone' has no attribute '{name}'")
