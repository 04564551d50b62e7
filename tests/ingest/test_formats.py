import json
from datetime import UTC, datetime, timedelta

import pytest

from ingest.formats import bluesky, x_v2
from tests.support.post_files import NOON, batches_of, jsonl, posts_of, read, v2, x_id
from tickertone_core.errors import UserError
from tickertone_core.schemas import POSTS

ID = x_id(NOON)
CLASSIC = "Thu Jan 30 12:05:09 +0000 2020"
ISO = "2020-01-30T12:05:09Z"
TEXT = "fees &amp; charges"
V1 = {"id_str": ID, "id": float(ID), "created_at": CLASSIC, "user": {"screen_name": "ada"}}
PAGE = {
    "data": [v2(ID, TEXT, author_id="7")],
    "includes": {"users": [{"id": "7", "username": "ada"}]},
}
SNSCRAPE = {"id": int(ID), "date": ISO, "rawContent": TEXT, "user": {"username": "ada"}}
APIFY = {"id": ID, "createdAt": CLASSIC, "author": {"userName": "ada"}}
TWINT = {"id": int(ID), "created_at": "2020-01-30 20:05:09 China Standard Time", "username": "ada"}

ONE_POST = {
    "recording": jsonl(v2(ID, TEXT, username="ada")),
    "numeric id": jsonl(v2(TEXT, TEXT, username="ada") | {"id": int(ID)}),
    "flattened": jsonl(v2(ID, TEXT, author={"username": "ada"})),
    "long post": jsonl(v2(ID, "fees…", username="ada", note_tweet={"text": TEXT})),
    "long post, new name": jsonl(v2(ID, "fees…", username="ada", note_post={"text": TEXT})),
    "page": jsonl(PAGE),
    "indented page": json.dumps(PAGE, indent=2),
    "stream line": jsonl(PAGE | {"data": PAGE["data"][0]}),
    "v1.1": jsonl(V1 | {"text": "fees…", "extended_tweet": {"full_text": TEXT}}),
    "v1.1 search": json.dumps({"statuses": [V1 | {"full_text": TEXT}]}),
    "v1.1 array": json.dumps([V1 | {"full_text": TEXT}], indent=1),
    "archive": "window.YTD.tweets.part0 = " + json.dumps([{"tweet": V1 | {"full_text": TEXT}}]),
    "snscrape": jsonl(SNSCRAPE),
    "apify": json.dumps([APIFY | {"text": TEXT, "fullText": "fees…"}]),
    "twint": jsonl(TWINT | {"tweet": TEXT}),
    "twint csv": f"id,date,time,username,tweet\n{ID},2020-01-30,07:05:09,ada,{TEXT}",
    "sentiment140": f'"0","{ID}","Thu Jan 30 05:05:09 PDT 2020","NO_QUERY","ada","{TEXT}"',
    "own keys": jsonl({"Tweet Id": ID, "Timestamp": 1580385909, "user": "@ada", "Body": TEXT}),
}


@pytest.mark.parametrize("content", ONE_POST.values(), ids=ONE_POST)
def test_one_post_is_the_same_in_every_format(content):
    posts = posts_of(content)
    assert posts.schema == POSTS
    assert posts.drop("author_id").rows() == [(ID, NOON, TEXT, "ada", False)]


def test_formats_may_share_a_file():
    lines = [c for c in ONE_POST.values() if c.startswith("{") and c.count("\n") == 1]
    posts = posts_of("".join(lines * 2), batch_bytes=300)
    assert posts.drop("author_id").rows() == [(ID, NOON, TEXT, "ada", False)] * 2 * len(lines)


CUT = "RT @bola: good app, bu…"
WHOLE = "good app, but it lost my money"


@pytest.mark.parametrize(
    "record",
    [
        v2(ID, CUT, referenced_tweets=[{"type": "retweeted", "id": "5", "text": WHOLE}]),
        {
            "data": v2(ID, CUT, referenced_posts=[{"type": "retweeted", "id": "5"}]),
            "includes": {"posts": [v2(5, "good…", note_post={"text": WHOLE})]},
        },
        V1 | {"text": CUT, "retweeted_status": {"extended_tweet": {"full_text": WHOLE}}},
        SNSCRAPE | {"rawContent": CUT, "retweetedTweet": {"rawContent": WHOLE}},
        APIFY | {"text": CUT, "retweet": {"text": WHOLE}},
    ],
)
def test_a_repost_has_its_own_id_and_the_originals_text(record):
    assert posts_of(jsonl(record))["id", "text", "is_repost"].rows() == [(ID, WHOLE, True)]


def test_only_a_leading_rt_marks_a_repost():
    quote = v2(3, referenced_tweets=[{"type": "quoted", "id": "5"}])
    posts = posts_of(jsonl(v2(1, CUT), v2(2, f"agreed {CUT}"), quote))
    assert posts["is_repost"].to_list() == [True, False, False]


@pytest.mark.parametrize("history", ["edit_history_tweet_ids", "edit_history_post_ids"])
def test_an_edit_takes_the_first_versions_id_and_time(history):
    later = NOON + timedelta(minutes=20)
    edit = v2(x_id(later), created_at=later.isoformat(), **{history: [ID, x_id(later)]})
    for record in (edit, {"data": [edit]}):
        assert posts_of(jsonl(record))["id", "created_at"].rows() == [(ID, NOON)]


def test_twarc_csv_line_breaks_come_back():
    header = "id,created_at,text,public_metrics.like_count,referenced_tweets.retweeted.id\n"
    rows = f'1,{ISO},help\\n@gtbank,0,\n2,{ISO},"""can\\u2019t\\npay""",0,9\n'
    assert posts_of(header + rows)["text", "is_repost"].rows() == [
        ("help\n@gtbank", False),
        ("can’t\npay", True),
    ]


def test_stocktwits_ids_cannot_meet_x_ids():
    message = {"id": 12, "body": "$BAC up", "created_at": ISO, "user": {"id": 3, "username": "a"}}
    assert posts_of(json.dumps({"messages": [message]}))["id"].to_list() == ["stocktwits:12"]


def event(collection="app.bsky.feed.post", **commit):
    commit = {"collection": collection, "rkey": "k"} | commit
    return {"did": "did:plc:a", "time_us": 1580385909_000_123, "commit": commit}


def test_bluesky_goes_by_the_networks_clock_and_is_escaped_like_x():
    post = event(record={"text": "M&T &amp;", "createdAt": "1999-01-01T00:00:00Z"})
    frame = {"payload": {"did": "did:plc:a", "time": ISO} | post["commit"]}
    others = [event(operation="delete"), event("app.bsky.feed.like", record={})]
    row = (
        "at://did:plc:a/app.bsky.feed.post/k",
        NOON,
        "M&amp;T &amp;amp;",
        "did:plc:a",
        None,
        False,
    )
    (batch,) = batches_of(jsonl(post, *others, frame))
    assert (batch.posts.rows(), batch.skipped, batch.unreadable) == ([row, row], 2, [])
    payloads = [json.dumps(record).encode() for record in (post, *others, frame)]
    assert bluesky.posts_from_payloads([*payloads, b"{"]).rows() == [row, row]


def test_live_payloads_without_posts_are_passed_over():
    empty = [b'{"meta":{"result_count":0}}', b'{"errors":[{}]}', b"", b"<html>"]
    assert x_v2.posts_from_payloads(empty).equals(POSTS.to_frame())
    timeless = json.dumps({"data": [{"id": ID, "text": "cut \ud83d"}]}).encode()
    posts = x_v2.posts_from_payloads([*empty, timeless])
    assert posts["id", "created_at", "text"].rows() == [(ID, NOON, "cut ?")]


def test_notices_are_skipped_and_strangers_are_unreadable():
    (batch,) = batches_of(jsonl(v2(), {"delete": {}}, {"limit": {"track": 5}}, {"colour": "red"}))
    assert (len(batch.posts), batch.skipped, batch.unreadable[0][0]) == (1, 2, 4)


SAMPLES = {
    "formats/apify-tweet-scraper.json": 15,
    "formats/bluesky-jetstream-v1-kinds.jsonl": 1,
    "formats/bluesky-jetstream-v1-window.jsonl": 17,
    "formats/sentiment140-testdata.csv": 498,
    "formats/sentiment140-training-slice.csv": 2000,
    "formats/snscrape.jsonl": 40,
    "formats/stocktwits-symbol-stream.json": 30,
    "formats/twarc-csv-0.7.2.derived.csv": 30,
    "formats/twarc-csv-2021.csv": 4,
    "formats/twarc2-flattened.jsonl": 30,
    "formats/twarc2-raw-cashtags.jsonl": 1,
    "formats/twarc2-raw-edited.jsonl": 1,
    "formats/twarc2-raw-search-page.jsonl": 100,
    "formats/twint.jsonl": 60,
    "formats/v1.1-extended-and-retweets.jsonl": 25,
    "formats/v1.1-rest-full-text.json": 3,
    "formats/x-archive-tweets.js": 40,
    "formats/x-v2-search-all.json": 10,
    "formats/x-v2-search-recent-retweets.json": 10,
    "formats/x-v2-search-recent.json": 10,
    "formats/x-v2-user-mentions.json": 10,
    "streams/kenyan-banks.csv": 6116,
    "streams/nigerian-banks.csv": 6518,
    "streams/stocknet-banks.jsonl.gz": 7462,
}


@pytest.mark.parametrize(("name", "distinct"), SAMPLES.items())
def test_real_exports(data_dir, name, distinct):
    assert posts_of(data_dir / name)["id"].n_unique() == distinct


@pytest.mark.parametrize("name", [name for name in SAMPLES if name.startswith("formats")])
def test_real_exports_as_windows_saves_them(data_dir, name):
    clean = posts_of(data_dir / name)
    text = (data_dir / name).read_text("utf-8").replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        assert posts_of(text.encode(encoding)).equals(clean)
    assert posts_of(text.encode("cp1252", "ignore")).drop("text").equals(clean.drop("text"))


def test_a_real_export_and_its_csv_agree(data_dir):
    names = ("twarc2-flattened.jsonl", "twarc-csv-0.7.2.derived.csv")
    from_json, from_csv = (posts_of(data_dir / "formats" / name) for name in names)
    assert from_json.equals(from_csv)


def test_a_real_stream_cut_short(data_dir):
    posts, unreadable = read(data_dir / "formats/x-v2-stream-lines.jsonl")
    assert (len(posts), unreadable) == (7, [8])


def test_twints_local_time_gives_way_to_the_id(data_dir):
    first = posts_of(data_dir / "formats/twint.jsonl")["created_at"][0]
    assert first == datetime(2021, 6, 13, 23, 58, 54, tzinfo=UTC)


@pytest.mark.parametrize("name", ["x-openapi", "x-v2-counts-recent", "yahoo-chart-daily"])
def test_real_json_that_holds_no_posts(data_dir, name):
    with pytest.raises(UserError, match="no readable post"):
        read(data_dir / f"formats/{name}.json")
