"""Daily bars from EODHD, which has the Nigerian Exchange."""

import json
from datetime import date, datetime
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote, urlencode
from urllib.request import urlopen

from aggregator.prices.bars import BARS, DAILY, History
from aggregator.prices.files import PriceOptions, history_from_rows, rows_from_json
from tickertone_core.errors import UserError
from tickertone_core.input_file import MAX_LINE_BYTES
from tickertone_core.settings import Settings
from tickertone_core.state import State
from tickertone_core.watchlist import Entity

_TIMEOUT_SECONDS = 20
_REFUSALS = {
    401: "it does not accept TICKERTONE_EODHD_TOKEN",
    402: "the plan's calls for today are used up",
    403: "the plan does not include it",
    404: "it has no such symbol",
    429: "it is limiting the rate of requests",
}


def fetch(
    state: State, entity: Entity, symbol: str, since: date, settings: Settings, now: datetime
) -> History:
    if settings.eodhd_token is None:
        raise UserError("EODHD needs a token. Set TICKERTONE_EODHD_TOKEN, or use `prices import`.")
    _spend_a_call(state, settings.eodhd_calls_a_day, now)
    token = settings.eodhd_token.get_secret_value().strip()
    query = urlencode({"from": since.isoformat(), "fmt": "json", "api_token": token})
    url = f"{settings.eodhd_url.rstrip('/')}/api/eod/{quote(symbol, safe='')}?{query}"
    # The token is in the URL. So this uses urllib, which logs nothing, and no message repeats
    # an exception or the answer.
    try:
        with urlopen(url, timeout=_TIMEOUT_SECONDS) as response:
            records = json.loads(response.read(MAX_LINE_BYTES))
    except HTTPError as error:
        error.close()
        cause = _REFUSALS.get(error.code, f"it answered with status {error.code}")
        raise UserError(f"EODHD gave no prices for {symbol}: {cause}.") from None
    except (OSError, HTTPException):
        raise UserError("EODHD cannot be reached.") from None
    except (ValueError, RecursionError):
        raise UserError("EODHD's answer is not JSON.") from None
    if records == []:
        return History(BARS.to_frame())
    name = f"EODHD's answer for {symbol}"
    options = PriceOptions(decimal_mark="point", minutes=DAILY)
    return history_from_rows(rows_from_json(records, name), name, entity, options)[0]


def _spend_a_call(state: State, allowance: int, now: datetime) -> None:
    today = now.date().isoformat()
    calls = state.documents("price_calls").update(
        "eodhd", lambda calls: {today: (calls or {}).get(today, 0) + 1}
    )
    if calls[today] > allowance:
        raise UserError(f"Today's {allowance} calls to EODHD are spent (eodhd_calls_a_day).")
