"""Every command, file format and scorer, on ten posts and on a large real stream."""

import gzip
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from xlsxwriter import Workbook

from benchmarks.measuring import Bench, row
from benchmarks.posts import data_folder
from ingest.files import read_posts
from tests.support.processes import command


def commands(bench: Bench) -> None:
    stream = data_folder() / "streams" / "stocknet-all.jsonl.zst"
    posts = pl.concat(batch.posts for batch in read_posts([stream]))
    tags = posts["text"].str.extract_all(r"\$[A-Z]{1,5}\b").explode().drop_nulls()
    tickers = ["$AAPL", *tags.value_counts(sort=True)["text"][:87]]
    row("`--help`", f"{min(bench.run(command('--help')).seconds for _ in range(5)):.2f} s", "", "")
    timings: dict[str, list[str]] = {}
    for name, sample in (("small", posts.head(10)), ("large", posts)):
        (folder := bench.folder / name).mkdir()
        (folder / "tickertone.toml").write_text(f"watch = {json.dumps(sorted(set(tickers)))}")
        inside = Bench(folder, bench.peer_python)
        for label, arguments in _steps(folder, sample, stream if name == "large" else None):
            run = inside.run(arguments)
            timings.setdefault(label, []).append(f"{run.seconds:.2f} s, {run.megabytes:.0f} MB")
    for label, (*small, large) in timings.items():
        row(label, *(small or [""]), large, "")


def _steps(folder: Path, posts: pl.DataFrame, raw: Path | None) -> Iterator[tuple[str, list[str]]]:
    sheet = posts.select("id", pl.col("created_at").dt.to_string("%FT%TZ"), "username", "text")
    sheet.write_ndjson(folder / "posts.jsonl")
    sheet.write_json(folder / "posts.json")
    sheet.write_csv(folder / "posts.csv")
    with Workbook(folder / "posts.xlsx", {"strings_to_urls": False}) as workbook:
        sheet.write_excel(workbook)
    (folder / "posts.jsonl.gz").write_bytes(gzip.compress((folder / "posts.jsonl").read_bytes()))
    files = {kind: f"posts.{kind}" for kind in ("jsonl", "jsonl.gz", "json", "csv", "xlsx")}
    for number, (kind, file) in enumerate(
        (files | ({"raw v1.1, zstd": raw} if raw else {})).items()
    ):
        yield (
            f"`replay` {kind}, `fast`",
            command("replay", file, "--scorer=fast", f"--store={number}.db"),
        )
    for scorer in ("svm", "lexicon", "best"):
        yield f"`replay`, `{scorer}`", command("replay", "posts.jsonl", "--scorer", scorer)
    yield "`replay` again, `best`", command("replay", "posts.jsonl")
    for scorer in ("fast", "svm", "lexicon"):
        yield f"`score`, `{scorer}`", command("score", "posts.jsonl", "--scorer", scorer)
    for line in (
        "counts",
        "counts --format json",
        "counts --by hour --format csv",
        "counts --by session --format csv",
        "status",
        "export backup",
        "import backup --store copy.db",
        f"forget {posts['id'][0]}",
        "reset aapl --store copy.db",
    ):
        yield f"`{line.replace(posts['id'][0], 'ID')}`", command(*line.split())
    prices = data_folder() / "prices" / "yahoo-daily-AAPL.csv"
    yield "`prices import`", command("prices", "import", "aapl", prices)
    yield "`prices list`", command("prices", "list", "aapl")
    yield "`report`", command("report", "--out", "report.html")
    for call in ("counts()", "score(polars.read_ndjson('posts.jsonl')['text'], scorer='fast')"):
        program = f"import polars, tickertone; tickertone.{call}"
        yield f"Python `{call.split('(')[0]}`", [sys.executable, "-c", program]
