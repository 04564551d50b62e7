import gzip

import pytest
import xlsxwriter

from scorer.labelled import LABELLED, read_labelled, require_two_classes
from tickertone_core.errors import UserError

JSON_LINES = (
    '{"text": "Fees &amp; more, 0123456789", "label": "negative", "target": "$A", "score": -0.5,'
    ' "spans": ["Fees &amp; more", "x"], "other": 1}\n\n{"text": "Café", "label": "positive"}\n'
)
ROWS = [
    ("Fees & more, [number]", "negative", "$A", -0.5, ["Fees & more", "x"]),
    ("Café", "positive", None, None, None),
]


def read(tmp_path, content, **options):
    path = tmp_path / "rows"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_labelled(path, **options)


@pytest.mark.parametrize(
    "content",
    [
        JSON_LINES,
        gzip.compress(JSON_LINES.encode()),
        JSON_LINES.replace("\n", "\r\n").encode("utf-16"),
        'text,label,target,score,spans\n"Fees &amp; more, 0123456789",negative,$A,-0.5,'
        "Fees &amp; more | x\nCafé,positive,,,\n",
        "Sample\n\nTweet;Sentiment;Target;Score;Spans\nFees & more, 0123456789; Bearish;$A;-0,5;"
        "Fees & more|x\n;;;;\nCafé;POSITIVE;;;\n",
    ],
)
def test_every_form_gives_the_same_prepared_rows(tmp_path, content):
    rows = read(tmp_path, content)
    assert rows.schema == LABELLED
    assert rows.rows() == ROWS


def test_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "rows.xlsx") as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("Text", "Score"), ("up", 0.25), ("flat", 0)]):
            sheet.write_row(number, 0, row)
    rows = read_labelled(tmp_path / "rows.xlsx")
    assert rows.select("label", "score").rows() == [("positive", 0.25), ("neutral", 0.0)]


def test_sentiment140s_own_csv(tmp_path):
    start = '"{}","17","Mon Apr 06 22:19:45 PDT 2009","NO_QUERY","someone","{}"\n'
    content = start.format(0, 'no café, so ""sad""') + start.format(4, "yay") + start.format(2, "k")
    assert read(tmp_path, content.encode("latin-1")).select("text", "label").rows() == [
        ('no café, so "sad"', "negative"),
        ("yay", "positive"),
        ("k", "neutral"),
    ]


GOOD = '{"text": "a", "label": "positive"}\n'


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GOOD + '\n{"text": "b", "label": "{happy}"}\n', "row 3: unknown label '{happy}'"),
        (GOOD + '{"text": "b", "label": 1}\n', "row 2: unknown label '1'"),
        (GOOD + '{"label": "positive"}\n', "row 2: there is no `text`"),
        (GOOD + '{"text": "b"}\n', "row 2: there is no `label`"),
        (GOOD + '{"text": "b", "score": 3}\n', "row 2: the score '3.*from -1 to 1"),
        (GOOD + '{"text": "b", "la', "row 2: .*truncated"),
        (GOOD + '{"text": 5, "label": "positive"}', "row 2: Expected `str"),
        ("text,score\na,0.5\nb,NaN\n", "row 3: the score 'NaN'"),
        ("text,mood\na,positive\n", "row 2: there is no `label`"),
        ("text,label\nhi, there,positive\n", "row 2: 3 cells"),
        ("body,label\na,positive\n", "no header row with 'text'"),
        ("text,label\n", "has no rows"),
        ("", "is empty"),
        (gzip.compress(GOOD.encode() * 500)[:-12], "breaks off|damaged"),
    ],
)
def test_a_bad_file_is_refused_with_its_row_and_cause(tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        read(tmp_path, content)


def test_a_needed_score_and_a_second_class_are_asked_for(tmp_path):
    with pytest.raises(UserError, match="row 1: there is no `score`"):
        read(tmp_path, GOOD, needs="score")
    with pytest.raises(UserError, match="all 2 rows are 'positive'"):
        require_two_classes(read(tmp_path, GOOD * 2), "rows")
