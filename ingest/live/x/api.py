"""Calls to X through tweepy, with each kind of failure told apart."""

import logging
import re
from contextlib import suppress
from typing import Any

import requests
import tweepy
from urllib3.exceptions import MaxRetryError

from ingest.live.clock import HOUR, Clock
from tickertone_core.errors import UserError
from tickertone_core.settings import Settings

_TWEEPY_HOST = "https://api.twitter.com"
_RATE_WINDOW = 15 * 60

TWEET_FIELDS = "created_at,author_id,referenced_tweets,note_tweet"


class RetryError(Exception):
    """A failure that passes. `wait` is set when X has said, or it is known, for how long."""

    def __init__(self, cause: str, wait: float | None = None, *, maybe_paid: bool = False) -> None:
        super().__init__(cause)
        self.wait, self.maybe_paid = wait, maybe_paid


class RefusedError(UserError):
    """The same request would be refused again."""


class AccountError(RetryError):
    """X serves nothing more until the account is topped up, or its next cycle begins."""


class TooOldError(RetryError):
    """The start of a search has slipped out of X's seven days."""


class Session(requests.Session):
    """tweepy has its host built in, and sets no time-out."""

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._host, self._timeout = settings.x_api_url.rstrip("/"), settings.x_timeout
        self.response: requests.Response | None = None

    def request(self, method: Any, url: Any, *args: Any, **options: Any) -> requests.Response:
        options |= {"timeout": self._timeout, "allow_redirects": False}
        url = self._host + url.removeprefix(_TWEEPY_HOST)
        response = self.response = super().request(method, url, *args, **options)
        return response


def bearer_token(settings: Settings) -> str:
    secret = settings.x_bearer_token
    token = secret.get_secret_value().strip().removeprefix("Bearer ") if secret else ""
    if not token:
        raise UserError("X needs a token. Set TICKERTONE_X_BEARER_TOKEN.")
    if not re.fullmatch(r"[!-~]+", token):
        raise UserError("TICKERTONE_X_BEARER_TOKEN holds a space or a stray mark. Copy it again.")
    # At DEBUG, tweepy prints the token with every request.
    logging.getLogger("tweepy.client").setLevel(logging.INFO)
    return token


class Api:
    def __init__(self, settings: Settings, clock: Clock) -> None:
        self._clock = clock
        self._client = tweepy.Client(bearer_token(settings))
        self._client.session = Session(settings)

    def call(
        self, route: str, parameters: dict[str, Any] | None = None, body: Any = None
    ) -> dict[str, Any]:
        """X's answer, which may hold `errors` beside its data. With a body, it is a POST."""
        try:
            response = self._client.request("POST" if body else "GET", route, parameters, body)
            answer = response.json()
        except tweepy.HTTPException as error:
            raise explain(error.response, self._clock.now()) from None
        except requests.RequestException as error:
            # With no retries allowed, this is how a failure to connect arrives.
            sent = not (error.args and isinstance(error.args[0], MaxRetryError))
            cause = "X's answer was late or broken" if sent else "X cannot be reached"
            raise RetryError(f"{cause} ({type(error).__name__})", maybe_paid=sent) from None
        if not isinstance(answer, dict):
            raise RetryError("X's answer was not a JSON object")
        return answer


def explain(response: requests.Response, now: float) -> Exception:
    """What to do about a status other than 200."""
    status, problem = response.status_code, _problem(response)
    kind = str(problem.get("type", "")).rsplit("/", 1)[-1]
    if status == 401:
        return UserError("X refused the token (401). Check TICKERTONE_X_BEARER_TOKEN.")
    if status == 402:
        return AccountError("X credits have run out (402); buy more in X's console", _RATE_WINDOW)
    if status == 429 and (kind == "usage-capped" or problem.get("title") == "UsageCapExceeded"):
        # Its rate headers look healthy. A refusal is free, so asking hourly finds the new cycle.
        return AccountError("X's monthly cap on reads is reached (429)", HOUR)
    if problem.get("connection_issue") == "TooManyConnections":
        return RetryError("another program holds X's one stream connection", 60)
    if status == 429:
        reset = response.headers.get("x-rate-limit-reset", "")
        wait = int(reset) - now + 1 if reset.isdecimal() else 0
        return RetryError(
            "X's rate limit is reached (429)", min(wait, _RATE_WINDOW + 1) if wait > 1 else 60
        )
    if status in (400, 403, 404):
        return _refusal(response, problem)
    return RetryError(f"X answered with status {status}")


def _refusal(response: requests.Response, problem: dict[str, Any]) -> Exception:
    status = response.status_code
    first = (problem.get("errors") or [problem])[0]
    said = " ".join(str(first.get("message") or first.get("detail") or "no reason given").split())
    named = first.get("parameters") or {}
    if status == 400 and "end_time" in named:
        return RetryError("X refused the search's end; this machine's clock may be fast")
    if status == 400 and ("since_id" in named or "start_time" in named):
        return TooOldError("X refused the search's start; this machine's clock may be wrong")
    cure = "Check x_api_url."
    if status == 403:
        cure = "In X's console, attach the app to a project with access to it."
    elif "cashtag" in said.lower():
        cure = "Set x_cashtags = false to search for tickers as plain words."
    elif status == 400:
        cure = "Check the watchlist, x_field_names and x_query_length."
    route = response.request.path_url.partition("?")[0]
    return RefusedError(f"X refused {route} ({status}): {said[:200].rstrip('.')}.\n{cure}")


def _problem(response: requests.Response) -> dict[str, Any]:
    with suppress(requests.RequestException):
        if isinstance(body := response.json(), dict):
            return body
    return {}
