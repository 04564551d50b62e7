"""X's API v2 on a loopback port, with its own clock, limits and bill."""

import json
import queue
import re
import threading
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "AAAA%2Fnot-a-real-token"
EPOCH_MS = 1288834974657
WEEK = 7 * 86400
INDEX_LAG = 8
PROBLEMS = "https://api.x.com/2/problems/"

UNAUTHORIZED = (401, {"title": "Unauthorized", "type": "about:blank", "detail": "Unauthorized"})
NO_CREDITS = (402, {"title": "CreditsDepleted", "type": PROBLEMS + "credits"})
FORBIDDEN = (403, {"type": PROBLEMS + "client-forbidden", "detail": "Not enrolled"})
USAGE_CAPPED = (429, {"title": "UsageCapExceeded", "type": PROBLEMS + "usage-capped"})
SLOT_TAKEN = (429, {"title": "ConnectionException", "connection_issue": "TooManyConnections"})
BAD_GATEWAY = (502, "<html>Bad gateway</html>")
LOST_ANSWER = "charged, and then cut off"
HANG = "never answered"


def rate_limited(reset):
    return (429, {"title": "Too Many Requests"}, {"x-rate-limit-reset": str(int(reset))})


def invalid(parameter, message):
    return (400, {"errors": [{"parameters": {parameter: ["?"]}, "message": message}]})


class FakeClock:
    def __init__(self, start="2026-03-02T09:00:00Z"):
        self.time = seconds(start)

    def now(self):
        return self.time

    def wait(self, seconds, stop):
        self.time += seconds


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def stamp(time):
    return datetime.fromtimestamp(time, UTC).isoformat(timespec="milliseconds")[:-6] + "Z"


@dataclass(order=True)
class Post:
    id: int
    text: str = field(compare=False)
    author_id: str = field(compare=False)
    first_id: int = field(compare=False)

    @property
    def time(self):
        return ((self.id >> 22) + EPOCH_MS) / 1000


class Refusal(Exception):
    pass


class FakeX:
    def __init__(self, clock):
        self.clock = clock
        self.posts = []
        self.accounts = {}
        self.rules = []
        self.requests = []
        self.faults = defaultdict(list)
        """Answers to give first, by the end of the route."""
        self.charged = defaultdict(set)
        """Post ids by UTC day: X charges for each once a day."""
        self.other_charges = Counter()
        self.sent = Counter()
        self.new_names = False
        self.partial_errors = False
        self.stream = None
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.x = self
        self._server.handle_error = lambda *_: None  # Clients hang up on purpose.
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._closing.set()
        self.end_stream()
        self._server.shutdown()
        self._server.server_close()

    def post(self, text, *, ago=0.0, author_id="42", edits=None):
        ms = round((self.clock.now() - ago) * 1000)
        post_id = (ms - EPOCH_MS) << 22 | len(self.posts) + 1
        post = Post(post_id, text, author_id, edits.first_id if edits else post_id)
        with self._lock:
            insort(self.posts, post)
            rules = [rule for rule in self.rules if _matcher(rule["value"], 1024)(text)]
            if self.stream and rules and not ago:
                matching = [{k: v for k, v in rule.items() if k != "value"} for rule in rules]
                self.send_line({"data": self._sell(post, self._fields), "matching_rules": matching})
        return post

    def send_line(self, message=None):
        self.stream.put((json.dumps(message).encode() if message else b"") + b"\r\n")

    def end_stream(self, *, cleanly=False):
        if stream := self.stream:
            self.stream = None
            stream.put(b"" if cleanly else None)

    def dollars(self, period=""):
        posts = sum(len(ids) for day, ids in self.charged.items() if day.startswith(period))
        other = sum(n for day, n in self.other_charges.items() if day.startswith(period))
        return (5 * posts + other) / 1000

    def asked(self, route):
        return [parameters for path, parameters in self.requests if path.endswith(route)]

    def answer(self, path, parameters, body):
        with self._lock:
            if "/search/" in path and path.endswith(("recent", "all")):
                return self._search(parameters, path.endswith("all"))
            if "/counts/" in path:
                return self._counts(parameters, path.endswith("all"))
            if path == "/2/users/by":
                return self._users(parameters["usernames"].split(","))
            if path == "/2/usage/tweets":
                days = [
                    {"date": f"{day}T00:00:00.000Z", "usage": str(len(ids))}
                    for day, ids in self.charged.items()
                ]
                return {"data": {"daily_project_usage": {"usage": days}}}
            if path == "/2/tweets/search/stream/rules":
                return self._change_rules(body) if body else _page(self.rules)
        raise Refusal(404, {"title": "Not Found"})

    def open_stream(self, parameters):
        with self._lock:
            if not self.rules:
                raise Refusal(409, {"title": "ConnectionException"})
            self.end_stream()
            self._fields = parameters.get("tweet.fields", "")
            self.stream = queue.SimpleQueue()
            return self.stream

    @property
    def _today(self):
        return stamp(self.clock.now())[:10]

    def _sell(self, post, fields):
        self.charged[self._today].add(post.id)
        self.sent[post.id] += 1
        noun = "post" if self.new_names else "tweet"
        history = list(dict.fromkeys([str(post.first_id), str(post.id)]))
        text = escape(post.text, quote=False)
        data = {"id": str(post.id), "text": text[:280], f"edit_history_{noun}_ids": history}
        if "created_at" in fields:
            data["created_at"] = stamp(int(post.time))
        if "author_id" in fields:
            data["author_id"] = post.author_id
        if len(text) > 280 and "note_" in fields:
            data[f"note_{noun}"] = {"text": text}
        return data

    def _found(self, parameters, archive):
        now = self.clock.now()
        matches = _matcher(parameters["query"], 1024 if archive else 512)
        if parameters.keys() & {"since_id", "until_id"}:
            if parameters.keys() & {"start_time", "end_time"}:
                raise Refusal(*invalid("query", "Ids and times cannot be mixed"))
            low, high = int(parameters["since_id"]) + 1, int(parameters["until_id"])
            if not archive and ((low >> 22) + EPOCH_MS) / 1000 < now - WEEK:
                raise Refusal(*invalid("since_id", "must be a tweet id created after ..."))
        else:
            start, end = _times(parameters, now)
            if end > now - 10:
                raise Refusal(*invalid("end_time", "must be 10 seconds before the request"))
            if start >= end or (not archive and start < now - WEEK):
                raise Refusal(*invalid("start_time", "is out of range"))
            low, high = ((int(t * 1000) - EPOCH_MS) << 22 for t in (start, end))
        first, last = (bisect_left(self.posts, bound, key=lambda p: p.id) for bound in (low, high))
        return [p for p in self.posts[first:last] if p.time <= now - INDEX_LAG and matches(p.text)]

    def _search(self, parameters, archive):
        size = int(parameters.get("max_results", 10))
        if not 10 <= size <= (500 if archive else 100):
            raise Refusal(*invalid("max_results", "is out of range"))
        before = int(parameters.get("next_token", "f" * 16), 16)
        found = [post for post in reversed(self._found(parameters, archive)) if post.id < before]
        fields = ",".join(parameters.get(k, "") for k in ("tweet.fields", "post.fields"))
        expanded = "author_id" in parameters.get("expansions", "")
        page = _page([self._sell(post, fields + "author_id" * expanded) for post in found[:size]])
        if len(found) > size:
            page["meta"]["next_token"] = f"{found[size - 1].id:x}"
        if expanded and found:
            authors = {post.author_id for post in found[:size]}
            self.other_charges[self._today] += 10 * len(authors)
            page["includes"] = {"users": [{"id": a, "username": f"user{a}"} for a in authors]}
        if self.partial_errors:
            page["errors"] = [{"title": "Not Found Error", "resource_type": "tweet"}]
        return page

    def _counts(self, parameters, archive):
        start, end = _times(parameters, self.clock.now())
        hours = Counter(int(post.time // 3600) for post in self._found(parameters, archive))
        self.other_charges[self._today] += 10 if archive else 5
        end = float(parameters.get("next_token", end))
        first = max(start, (end // 3600 - 31 * 24) * 3600)
        name = "post_count" if self.new_names else "tweet_count"
        page = _page(
            [
                {
                    "start": stamp(max(first, hour * 3600)),
                    "end": stamp(min(end, hour * 3600 + 3600)),
                    name: hours[hour],
                }
                for hour in range(int(first // 3600), int(-(-end // 3600)))
            ]
        )
        if first > start:
            page["meta"]["next_token"] = str(first)
        return page

    def _users(self, names):
        if len(names) > 100 or not all(re.fullmatch(r"\w{1,15}", name) for name in names):
            raise Refusal(*invalid("usernames", "is not valid"))
        found = [
            {"id": user_id, "username": name}
            for name, user_id in self.accounts.items()
            if name.lower() in names
        ]
        self.other_charges[self._today] += 10 * len(found)
        errors = [{"title": "Not Found Error"}] * (len(names) - len(found))
        return {key: value for key, value in (("data", found), ("errors", errors)) if value}

    def _change_rules(self, body):
        if "delete" in body:
            self.rules = [rule for rule in self.rules if rule["id"] not in body["delete"]["ids"]]
        for rule in body.get("add", []):
            if any(rule["value"] == other["value"] for other in self.rules):
                return {"errors": [{"value": rule["value"], "title": "DuplicateRule"}]}
            self.rules.append({"id": f"{len(self.requests)}{len(self.rules):04}", **rule})
        return {"meta": {}}


def _page(data):
    return ({"data": data} if data else {}) | {"meta": {"result_count": len(data)}}


def _times(parameters, now):
    start, end = parameters.get("start_time"), parameters.get("end_time")
    return seconds(start) if start else now - WEEK, seconds(end) if end else now - 30


def _matcher(query, longest):
    term = r'"[^"]+"|[@$#][\w.]+'
    group = re.fullmatch(rf"\(((?:{term})(?: OR (?:{term}))*)\)( -is:retweet)?", query)
    if not group or len(query) > longest:
        raise Refusal(*invalid("query", "There were errors processing your request"))
    terms = (re.escape(found.strip('"')) for found in re.findall(term, group[1]))
    return re.compile(rf"(?i)(?<!\w)(?:{'|'.join(terms)})(?!\w)").search


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        x, url = self.server.x, urlsplit(self.path)
        parameters = dict(parse_qsl(url.query))
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        x.requests.append((url.path, parameters))
        due = [faults for end, faults in x.faults.items() if faults and url.path.endswith(end)]
        fault = due[0].pop(0) if due else None
        try:
            if self.headers["Authorization"] != f"Bearer {TOKEN}":
                raise Refusal(*UNAUTHORIZED)
            if isinstance(fault, tuple):
                raise Refusal(*fault)
            if url.path.endswith("/stream"):
                return self._stream(x, x.open_stream(parameters))
            answer = x.answer(url.path, parameters, body)
        except Refusal as refusal:
            return self._reply(*refusal.args)
        if fault is None:
            return self._reply(200, answer)
        self.close_connection = True
        return x._closing.wait(30 if fault == HANG else 0)

    do_POST = do_GET

    def _reply(self, status, answer, headers=None):
        content = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def _stream(self, x, lines):
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.close_connection = True

        def notice_hang_up():
            self.connection.recv(1)
            if x.stream is lines:
                x.end_stream()

        threading.Thread(target=notice_hang_up, daemon=True).start()
        while (line := lines.get()) is not None:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(line), line))
            if not line:
                break
