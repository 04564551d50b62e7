import csv
import io
import random
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import xlsxwriter

from tests.support.post_files import NOON, posts_of, read, x_id
from tickertone_core.errors import UserError

ROWS = [
    ["id", "created_at", "username", "text"],
    ["11", "2020-01-30 12:05:09", "ada", 'Société said "wait"; 5 days, £20\nstill nothing'],
    ["12", "2020-01-31 08:00:00", "bola", "thanks | it’s back"],
]


def as_csv(rows=ROWS, **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return out.getvalue()


SAVED = {
    **{repr(separator): as_csv(delimiter=separator) for separator in ";\t|\x1f"},
    **{name: as_csv().encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "crlf": as_csv(lineterminator="\r\n"),
    "cr": as_csv(lineterminator="\r"),
    "quoted": as_csv(quoting=csv.QUOTE_ALL),
    "title": 'Posts, January\nExported: "today\n\n' + as_csv(),
    "title like a column": "Tweets,,,\n" + as_csv(),
    "doubled cr": as_csv(lineterminator="\r\r\n"),
    "sep line": "sep=;\n" + as_csv(delimiter=";"),
    "empty rows": as_csv([ROWS[0], [], ROWS[1], [""] * 4, ROWS[2], []]),
    "names": as_csv([[" Tweet ID", "Date (UTC)", "Screen Name", "TWEET"], *ROWS[1:]]),
    "reordered": as_csv([["", *reversed(row)] for row in ROWS]),
    "joined": as_csv([*ROWS[:2], ROWS[0], ROWS[2]]),
    "no final line end": as_csv().rstrip(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_however_it_was_saved(content):
    assert posts_of(content)["id", "username", "text"].rows() == [
        (row[0], row[2], row[3]) for row in ROWS[1:]
    ]


def test_batch_size_never_changes_the_rows():
    chance = random.Random(5)
    texts = ["a" + "".join(chance.choices('ab ,"\né😀', k=20)) + "z" for _ in range(40)]
    content = as_csv([ROWS[0], *([n, NOON, "ada", text] for n, text in enumerate(texts))])
    for size in (31, 200, 10_000):
        assert posts_of(content.encode("utf-16"), batch_bytes=size)["text"].to_list() == texts


def test_a_stray_quote_spoils_no_other_row():
    texts = ['"never closed', "plain", '"Best" bank', "one, too many", '"open at the end']
    content = "id,time,text\n" + "".join(f"{n},{NOON},{text}\n" for n, text in enumerate(texts))
    posts, unreadable = read(content)
    assert (posts["id"].to_list(), unreadable) == (["0", "1", "2", "4"], [5])


def test_unreadable_rows_are_reported_by_line():
    rows = [*ROWS, ["13", "soon", "a", "x"], ["14", "1970-01-01", "a", "x"], ["15", NOON, "a", ""]]
    posts, unreadable = read(as_csv(rows))
    assert (len(posts), unreadable) == (2, [5, 6, 7])


def test_columns_can_be_named():
    content = as_csv([["nr", "wann", "wer", "was", "text"], ["7", NOON, "ada", "hallo", "no"]])
    names = {"id_column": "nr", "time_column": "wann", "author_column": "wer", "text_column": "WAS"}
    assert posts_of(content, **names).drop("author_id").rows() == [
        ("7", NOON, "hallo", "ada", False)
    ]
    with pytest.raises(UserError, match="'when'"):
        read(content, time_column="when")
    with pytest.raises(UserError, match="--text-column"):
        read("a,b\n1,2\n")


def time_of(spelling, post_id="1", **options):
    return posts_of(as_csv([ROWS[0], [post_id, spelling, "a", "x"]]), **options)["created_at"][0]


@pytest.mark.parametrize(
    "spelling",
    [
        "2020-01-30T12:05:09Z",
        "2020-01-30T17:35:09+05:30",
        "2020-01-30 07:05:09.000-0500",
        "2020-01-30 13:05:09+01",
        "2020/01/30 12:05:09 UTC",
        "2020-01-30 13:05:09 WAT",
        "30/01/2020 12:05:09",
        "30.01.20 12:05:09",
        "1/30/2020, 12:05:09 PM",
        "1/30/2020 12:05:09 AM GMT-12",
        "Thu, 30 Jan 2020 12:05:09 GMT",
        "Thu Jan 30 12:05:09 2020",
        "Thu Jan 30 2020 13:05:09 GMT+0100 (West Africa Standard Time)",
        "January 30th, 2020 at 12:05:09pm",
        "Jan 30, 2020 · 12:05:09 PM UTC",
        "12:05:09 PM · Jan 30, 2020",
        "30-Jan-20 12:05:09",
        "1580385909",
        "1580385909000",
        "43860.503576389",
    ],
)
def test_time_spellings(spelling):
    assert time_of(spelling) == NOON


def test_a_time_without_a_zone():
    assert time_of("2020-01-30 13:05:09", timezone="africa/lagos") == NOON
    assert time_of("2020-01-30T12:05:09Z", timezone="Asia/Tokyo") == NOON
    assert time_of("2020-01-30 17:35:09", x_id(NOON), timezone="Asia/Tokyo") == NOON
    assert time_of("2020-01-30", x_id(NOON)) == NOON
    assert time_of("2020-01-30 12:05:09", x_id(NOON + timedelta(minutes=127))) == NOON


def test_clock_changes():
    skipped, doubled = "2020-03-29 01:30", "2020-10-25 01:30"
    assert time_of(skipped, timezone="Europe/London") == datetime(2020, 3, 29, 1, 30, tzinfo=UTC)
    assert time_of(doubled, timezone="Europe/London") == datetime(2020, 10, 25, 0, 30, tzinfo=UTC)


def test_a_zone_name_with_several_meanings_needs_the_option():
    with pytest.raises(UserError, match="--timezone"):
        time_of("2020-01-30 17:35:09 IST")
    assert time_of("2020-01-30 17:35:09 IST", timezone="Asia/Kolkata") == NOON


def test_doubtful_dates_are_refused_with_the_option_that_settles_them():
    with pytest.raises(UserError, match=r"(?s)'01/02/2020 10:00'.*--date-order day-first"):
        time_of("01/02/2020 10:00")
    assert time_of("01/02/2020 10:00", date_order="day-first").month == 2
    assert time_of("01/02/2020 10:00", date_order="month-first").month == 1
    assert time_of("02/02/2020 10:00").month == 2


def test_a_date_far_down_the_file_settles_the_order():
    content = "date,text\n" + "01/02/2020,x\n" * 20 + "01/13/2020,y\n"
    assert set(posts_of(content, batch_bytes=100)["created_at"].dt.month()) == {1}
    with pytest.raises(UserError, match="mixes"):
        read(content + "13/01/2020,z\n")


def test_rows_without_ids_get_ones_that_last():
    ids = posts_of(as_csv([row[1:] for row in ROWS]))["id"].to_list()
    again = [["text", "user", "date"], [ROWS[2][3] + " ", "@Bola", "31 Jan 2020 8:00"]]
    assert posts_of(as_csv(again), timezone="Africa/Lagos")["id"].to_list() == ids[1:]
    # Stores hold these for years: a change here would count old files again.
    assert ids == ["row:2930bfa0ae73432839469e6e", "row:9de11c7af7d7d2cc845accf3"]


@pytest.mark.parametrize("rounded", ["9.06e+17", "9,06E+17", "906123456789012000"])
def test_rounded_ids_do_not_merge_posts(rounded, caplog):
    rows = [[rounded, NOON, "ada", text] for text in ("one", "two", "three", "two")]
    assert posts_of(as_csv([ROWS[0], *rows]))["id"].n_unique() == 3
    assert "rounded ids" in caplog.text


@pytest.mark.parametrize(("first", "warned"), [(0, True), (1, True), (500, False)])
def test_ids_that_number_the_rows_are_pointed_out(first, warned, caplog):
    rows = [[str(first + n), NOON, "ada", "x"] for n in range(12)]
    assert posts_of(as_csv([ROWS[0], *rows])).height == 12
    assert ("row numbers" in caplog.text) == warned


def test_true_ids_are_kept_or_recovered():
    true = "1222917345209990000"
    cells = [true, f"'{true}", f'="{true}"', "1.22292E+18"]
    rows = [[cell, NOON, "ada", "x", f"https://x.com/Ada/status/{true}"] for cell in cells]
    assert set(posts_of(as_csv([[*ROWS[0], "url"], *rows]))["id"]) == {true}


def test_workbooks():
    with xlsxwriter.Workbook("posts.xlsx") as book:
        book.add_worksheet("Notes").write(0, 0, "Posts are on the next sheet")
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Posts")
        sheet.write(0, 0, "January")
        sheet.write_row(2, 1, ["ID", "Date", "Time", "Text"])
        for row, post_id in enumerate([x_id(NOON), float(x_id(NOON, 2)), float(x_id(NOON, 3))], 3):
            sheet.write(row, 1, post_id)
            sheet.write(row, 2, NOON.date(), book.add_format({"num_format": "dd/mm/yyyy"}))
            sheet.write(row, 3, NOON.time(), book.add_format({"num_format": "hh:mm"}))
            sheet.write(row, 4, f"post {row}")
        sheet.write_row(6, 1, ["9", "soon", "", "late"])
    posts, unreadable = read(Path("posts.xlsx"))
    assert (posts["id"][0], posts["id"].n_unique(), unreadable) == (x_id(NOON), 3, [7])
    assert set(posts["created_at"]) == {NOON}
    with pytest.raises(UserError, match="not a readable workbook"):
        read(Path("posts.xlsx").read_bytes()[:900])
