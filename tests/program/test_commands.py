"""The command line and the Python API, used as the manual says."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import tickertone as api
from tests.support.processes import tickertone
from tickertone.output import to_csv
from tickertone_core.schemas import COLUMNS

WATCH = ["--watch", "@acme", "--watch", "$ACME", "--watch", "@rival", "--scorer", "fast"]


def line(id, text, at="2024-03-05T12:00:00Z"):
    return json.dumps({"id": str(id), "text": text, "created_at": at}) + "\n"


def summary(done):
    return {name: int(n) for name, n in re.findall(r"^(\D+?) +(\d+)", done.stdout, re.M)}


def test_replay_then_counts_then_reset():
    posts = [
        line(1, "@acme terrible service, my card failed again"),
        "not json\n",
        line(1, "@acme terrible service, my card failed again"),
        line(2, "nothing here"),
        line(3, "$acme and @rival", "2024-03-07T00:00:00Z"),
    ]
    first = tickertone("replay", "-", *WATCH, input="".join(posts))
    assert "line 2" in first.stderr
    tally = {"read": 5, "unreadable": 1, "matched nothing": 1}
    assert summary(first) == tally | {"already counted": 1, "newly counted": 2}
    rows = json.loads(tickertone("counts", "acme", "--format", "json").stdout)
    assert [sum(row[column] for column in COLUMNS) for row in rows] == [1, 0, 1]
    assert (rows[0]["start"], rows[0]["negative"]) == ("2024-03-05T00:00:00+00:00", 1)
    hours = tickertone("counts", "--by", "hour", "--from", "2024-03-07", "--format", "csv")
    assert len(list(csv.DictReader(io.StringIO(hours.stdout)))) == 48
    assert api.counts("acme", end="2024-03-05")["negative"].to_list() == [1]
    assert "Cleared 1 " in tickertone("reset", "acme", "--to", "2024-03-05").stdout
    again = tickertone("replay", "-", "--scorer", "fast", input="".join(posts))
    assert summary(again) == tally | {"already counted": 2, "newly counted": 1}


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["counts"], "tickertone replay"),
        (["replay", "junk.jsonl"], "--preset"),
        (["replay", "junk.jsonl", *WATCH], "no readable post"),
        (["replay", "absent.jsonl", *WATCH], "no such file"),
        (["replay", "junk.jsonl", "--watch", "@a", "--scorer", "good"], "Choose best"),
        (["counts", "--store", "junk.jsonl"], "not a usable store"),
        (["counts", "--store", "redis://[bad"], "redis://HOST"),
        (["counts", "--store", "redis://127.0.0.1:1/0?colour=red"], "redis://HOST"),
        (["replay", "junk.jsonl", *WATCH, "--timezone", "localtime"], "Africa/Lagos"),
        (["counts", "--from", "03/05/2024"], "2020-01-31"),
        (["run", "--watch", "@a"], "bluesky"),
        (["score", "junk.jsonl", "--scorer", "fast"], "line 1"),
    ],
)
def test_an_error_is_short_and_names_the_cure(arguments, cure):
    Path("junk.jsonl").write_text('{"broken\n' * 30)
    done = tickertone(*arguments, check=False)
    assert done.returncode != 0
    assert cure in done.stderr
    assert len(done.stderr.splitlines()) <= 2


def test_score_keeps_each_row_in_place_and_agrees_with_python():
    text = "@acme thank you, wonderful service &amp; more 0123456789"
    rows = [
        json.dumps({"id": 2**63 + 1, "text": text, "target": "@acme", "label": "old"}),
        "",
        '{"note": "no text"}',
        '{"text": "cut in an emoji \\ud83d"}',
    ]
    done = tickertone("score", "-", "--scorer", "fast", input="\n".join(rows), check=False)
    assert done.returncode == 1
    assert done.stdout.count('"label"') == 3
    first, second, third = map(json.loads, done.stdout.splitlines())
    expected = api.score(text, "@acme", scorer="fast").row(0, named=True)
    assert first == {"id": 2**63 + 1, **expected}
    assert (second["label"], second["note"], "line 3" in second["error"]) == (None, "no text", True)
    assert -1 <= third["score"] <= 1


def test_score_keeps_the_other_fields_as_they_were_written():
    rows = [
        '{"text": "good", "id": 7, "lang": NaN}',
        '{"text": 123, "amount": 12345678901234567.89}',
        '{"text": ["good"], "error": "old"}',
        "{ }",
    ]
    done = tickertone("score", "-", "--scorer", "fast", input="\n".join(rows), check=False)
    scored = list(map(json.loads, done.stdout.splitlines()))
    assert [row["label"] is None for row in scored] == [False, False, True, True]
    assert (scored[0]["id"], scored[0]["lang"]) == (7, None)
    assert "12345678901234567.89" in done.stdout
    assert '"old"' not in done.stdout
    assert tickertone("score", "-", "--scorer", "fast", input=rows[2], check=False).returncode


def test_a_bare_watch_keeps_what_the_store_knows_of_that_entity():
    Path("full.toml").write_text(
        '[[watch]]\nid = "acme"\nname = "Acme Bank"\ntimezone = "America/New_York"\n'
    )
    friday_evening = line(1, "Acme Bank", "2024-03-08T23:00:00Z")
    tickertone("replay", "-", "--config", "full.toml", "--scorer", "fast", input=friday_evening)
    assert api.counts(by="session", start="2024-03-11")["models"].list.len()[0] == 1
    later = tickertone("replay", "-", *WATCH, input=line(2, "Acme Bank") + line(3, "$ACME"))
    assert summary(later)["newly counted"] == 2
    tickertone("replay", "-", "--scorer", "svm", input=friday_evening)
    cleared = tickertone("reset", "acme", "ACME", env=os.environ | {"TICKERTONE_SCORER": "svm"})
    assert "Cleared 1 " in cleared.stdout
    assert "Cleared 3 " in tickertone("reset", "acme", "--remove").stdout
    assert "It has: rival" in tickertone("counts", "acme", check=False).stderr


def test_csv_cannot_run_as_a_formula():
    frame = pl.DataFrame({"text": ["=1+1", "@acme", "plain"], "score": [-0.5, 0.0, 1.0]})
    assert to_csv(frame).splitlines()[1:] == ["'=1+1,-0.5", "'@acme,0.0", "plain,1.0"]


def test_the_demo_is_labelled_has_an_outage_and_keeps_to_its_own_store():
    done = tickertone("demo", "--no-serve", "--scorer", "fast")
    assert "invented banks" in done.stderr
    assert "demo.harbourmere" in done.stdout
    assert not Path("tickertone.db").exists()
    days = api.counts(store="tickertone-demo.db")
    surge = pl.col("negative") / pl.col("negative").median().over("entity")
    assert days.select(surge.max()).item() > 2


def test_help_imports_nothing_heavy():
    check = "import sys, tickertone.cli; print({'polars', 'pydantic', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_the_stocknet_banks(data_dir):
    expected = {"jpm": 2128, "bac": 2569, "wfc": 1075, "hsbc": 134}
    watch = [word for ticker in expected for word in ("--watch", f"${ticker}")]
    tickertone("replay", data_dir / "streams/stocknet-banks.jsonl.gz", *watch, "--scorer", "svm")
    totals = api.counts().group_by("entity").agg(pl.sum_horizontal(COLUMNS).sum())
    assert dict(totals.rows()) == pytest.approx(expected, rel=0.005)
