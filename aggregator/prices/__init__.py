"""Price bars, and when each close became known (counting rule 8)."""

from aggregator.prices.reading import (
    entities_with_prices,
    known_bars,
    known_closes,
    price_status,
    session_ends,
)

__all__ = ["entities_with_prices", "known_bars", "known_closes", "price_status", "session_ends"]
