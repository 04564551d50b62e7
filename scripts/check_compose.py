"""Checks `docker compose up` from end to end. Needs only Python, git and Docker.

It runs on a fresh clone of the last commit, under a project name and a port of its own, so a
stack that you have running is left alone. It calls no outside service.
"""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

COLUMNS = ("positive", "negative", "neutral", "noise", "own", "reposts")
POSTS = "".join(
    json.dumps({"id": str(n), "text": "@acme terrible app", "created_at": "2024-03-05T12:00:00Z"})
    + "\n"
    for n in range(1, 501)
)
# A stand-in for Bluesky, run inside the stack.
JETSTREAM = """
import json, time
from websockets.sync.server import serve
def send_posts(socket):
    while True:
        now = time.time_ns() // 1000
        commit = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": str(now),
                  "record": {"text": "@livebank my card was declined"}}
        socket.send(json.dumps({"did": "did:plc:a", "time_us": now, "kind": "commit",
                                "commit": commit}))
        time.sleep(0.2)
serve(send_posts, "0.0.0.0", 9000).serve_forever()
"""


class Stack:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        kept = {
            k: v for k, v in os.environ.items() if not k.startswith(("TICKERTONE_", "COMPOSE_"))
        }
        self.env = kept | {
            "COMPOSE_PROJECT_NAME": "tickertone-check",
            "TICKERTONE_PORT": str(self.port),
        }

    def compose(self, *arguments: str, stdin: str = "") -> str:
        return subprocess.run(
            ["docker", "compose", *arguments],
            cwd=self.folder,
            env=self.env,
            input=stdin,
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        ).stdout

    def up(self, *arguments: str, settings: str = "") -> None:
        if settings:
            (self.folder / ".env").write_text(settings)
        self.compose("--progress=quiet", "up", "--wait", "--wait-timeout=400", *arguments)

    def totals(self, scorer: str) -> dict[str, int]:
        address = f"http://127.0.0.1:{self.port}/api/counts?by=day&scorer={scorer}"
        try:
            with urllib.request.urlopen(address) as response:
                rows = json.load(response)
        except OSError:
            return {}
        totals = dict.fromkeys((row["entity"] for row in rows), 0)
        for row in rows:
            totals[row["entity"]] += sum(row[column] or 0 for column in COLUMNS)
        return totals

    def replay(self) -> None:
        command = ["tickertone", "replay", "-", "--watch", "@acme"]
        self.compose("exec", "-T", "ingest", *command, stdin=POSTS)


def expect(claim: str, holds: Callable[[], Any]) -> None:
    deadline = time.monotonic() + 300
    while not holds():
        if time.monotonic() > deadline:
            raise SystemExit(f"FAILED: {claim}")
        time.sleep(2)
    print(f"ok: {claim}", flush=True)


def check(stack: Stack) -> None:
    stack.up()
    expect("the demo's month is counted", lambda: sum(stack.totals("best").values()) > 11_000)
    time.sleep(20)
    before = stack.totals("best")
    expect("it is marked as a demo", lambda: all(name.startswith("demo.") for name in before))
    expect("the demo moves", lambda: sum(stack.totals("best").values()) > sum(before.values()))
    containers = map(json.loads, stack.compose("ps", "--format", "json").splitlines())
    ports = [
        (c["Service"], p["URL"]) for c in containers for p in c["Publishers"] or () if p["URL"]
    ]
    expect("only the dashboard is published", lambda: ports == [("dashboard", "127.0.0.1")])
    user = stack.compose("exec", "-T", "scorer", "id", "-u").strip()
    expect("our services do not run as root", lambda: user != "0")

    stack.up("--scale", "scorer=3")
    stack.replay()
    expect("three scorers count a replayed file", lambda: stack.totals("best") == {"acme": 500})

    stack.compose("--progress=quiet", "down")
    for scorer in ("svm", "lexicon"):
        stack.up(settings=f"TICKERTONE_SCORER={scorer}\n")
        stack.replay()
        expect(f"{scorer} counts", lambda s=scorer: stack.totals(s) == {"acme": 500})
    expect("down and up kept everything", lambda: stack.totals("best") == {"acme": 500})

    (stack.folder / "tickertone.toml").write_text(
        '[[watch]]\nid = "live"\nhandles = ["livebank"]\n'
    )
    stack.up(settings="TICKERTONE_SOURCES=bluesky\nTICKERTONE_BLUESKY_URL=ws://dashboard:9000/\n")
    stack.compose("exec", "--detach", "dashboard", "python", "-c", JETSTREAM)
    expect("live posts are counted", lambda: stack.totals("best").get("live", 0) > 10)
    expect("no demo is among them", lambda: stack.totals("best").keys() == {"acme", "live"})


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["git", "clone", "-q", Path(__file__).parent.parent, folder], check=True)
        # The image's name is the check's own too.
        file = Path(folder, "docker-compose.yml")
        file.write_text(file.read_text().replace("tickertone:local", "tickertone:check"))
        stack = Stack(Path(folder))
        try:
            check(stack)
        except BaseException:
            print(stack.compose("logs", "--tail=20"))
            raise
        finally:
            stack.compose("--progress=quiet", "down", "--volumes")


if __name__ == "__main__":
    main()
