"""Yahoo's chart API and EODHD's end-of-day API, on loopback."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

import requests


def chart(interval, closes, zone="America/New_York", splits=None):
    """`closes` and `splits` go by the bars' starts."""
    seconds = [int(moment.timestamp()) for moment in closes]
    values = list(closes.values())
    days = sorted({moment.replace(hour=9, minute=30).timestamp() for moment in closes})
    periods = [[{"timezone": "EST", "start": d, "end": d + 23400, "gmtoffset": 0}] for d in days]
    result = {
        "meta": {
            "currency": "USD",
            "instrumentType": "EQUITY",
            "exchangeTimezoneName": zone,
            "dataGranularity": interval,
            "validRanges": ["1d", "max"],
            "priceHint": 2,
        }
        | ({"tradingPeriods": periods} if interval == "1h" and closes else {}),
        "indicators": {"quote": [{}]},
    }
    if closes:
        quote = dict.fromkeys(("open", "high", "low", "close"), values)
        result["timestamp"] = seconds
        result["indicators"] = {
            "quote": [quote | {"volume": [100] * len(values)}],
            "adjclose": [{"adjclose": [value and value * 0.9 for value in values]}],
        }
    if splits:
        events = [
            {"date": int(moment.timestamp()), "numerator": ratio, "denominator": 1}
            for moment, ratio in splits.items()
        ]
        result["events"] = {"splits": {str(event["date"]): event for event in events}}
    return {"chart": {"result": [result], "error": None}}


class FakePrices(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.status = 200
        self.charts = {}
        self.end_of_day = []
        self.asked = []
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def yahoo_session(self):
        """yfinance's hosts are fixed, so its session sends every request here instead."""
        fake = self

        class Redirected(requests.Session):
            def request(self, method, url, **options):
                return super().request(method, fake.url + urlsplit(url).path, **options)

        session = Redirected()
        session.trust_env = False
        return session


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        status, body = 200, "crumb"
        if "/chart/" in url.path or "/eod/" in url.path:
            self.server.asked.append({"path": url.path} | query)
            status = self.server.status
            answer = self.server.charts.get(query.get("interval"), self.server.end_of_day)
            body = json.dumps(answer) if status == 200 else f"Refused {self.path}"
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
