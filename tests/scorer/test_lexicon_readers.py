import zipfile

import nltk
import pytest

from scorer.lexicon import catalogue
from scorer.lexicon.catalogue import read_lexicon
from tickertone_core.errors import UserError

SENTIWORDNET = (
    "# POS\tID\tPosScore\tNegScore\tSynsetTerms\tGloss\n"
    "a\t1\t0.75\t0\tzesty#1 dim#2 well_off#1\tmade up\n"
    "a\t2\t0\t0.75\tdim#1\tmade up\nn\t3\t0\t0.5\twoe#1\tmade up\n\t\t\t\t#\t\n"
)


def entries(name, path=None, threshold=0.3):
    return set(read_lexicon(name, {name: path} if path else {}, threshold).rows())


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "mpqa",
            "type=weaksubj len=1 len=1 word1=glum pos1=adj stemmed1=n priorpolarity=negative\n"
            "word1=zesty pos1=anypos polarity=negative priorpolarity=positive m=weakneg\n"
            "word1=boast pos1=verb priorpolarity=both\n",
            {("glum", "adjective", -1), ("zesty", None, 1), ("boast", "verb", 0)},
        ),
        ("sentiwordnet", SENTIWORDNET, {("zesty", "adjective", 1), ("woe", "noun", -1)}),
        ("afinn", "glum\t-2\nno fun\t-3\nzesty\t3\n", {("glum", None, -1), ("zesty", None, 1)}),
        ("vader", ":)\t2.0\t1.1\t[2, 2]\r\nglum\t-2.1\t0.7\t[-2]\r\n", {("glum", None, -1)}),
        (
            "nrc",
            "A made-up list\r\n\r\nnull\tnegative\t1\r\nnull\tpositive\t0\r\nglum\tsadness\t1\r\n",
            {("null", None, -1)},
        ),
        (
            "loughran-mcdonald",
            "Word,Seq_num,Negative,Positive\nGLUM,1,2009,0\nNULL,2,0,2011\nLEFT,3,-2020,0\nA,4,0,0\n",
            {("glum", None, -1), ("null", None, 1)},
        ),
        (
            "pattern",
            '<sentiment><word form="glum" pos="JJ" polarity="-0.5"/></sentiment>',
            {("glum", "adjective", -1)},
        ),
    ],
)
def test_each_published_format(tmp_path, name, content, expected):
    (tmp_path / "list").write_bytes(content.encode())
    assert entries(name, tmp_path / "list") == expected
    (tmp_path / "list").write_text("something else\n")
    with pytest.raises(UserError, match=r"holds no words|no header row"):
        entries(name, tmp_path / "list")


def test_sentiwordnets_threshold_applies_to_the_mean_over_senses(tmp_path):
    (tmp_path / "list").write_text(SENTIWORDNET)
    assert ("dim", "adjective", -1) in entries("sentiwordnet", tmp_path / "list", 0.2)
    assert entries("sentiwordnet", tmp_path / "list", 0.5) == {("zesty", "adjective", 1)}


def test_a_users_list(tmp_path, caplog):
    path = tmp_path / "ours.csv"
    path.write_text("Our words\nTerm;Sentiment\nWahala;Negative\n\ncan't;-0,5\nno dulling;1\n")
    assert entries(str(path)) == {("wahala", None, -1), ("cant", None, -1)}
    assert "'no dulling' in row 6" in caplog.text
    path.write_text("word,polarity\nfine,1\nwahala,awful\n")
    with pytest.raises(UserError, match="row 3: the polarity 'awful'"):
        entries(str(path))


def test_a_missing_lexicon_says_where_to_get_it():
    with pytest.raises(UserError, match=r"mpqa\.cs\.pitt\.edu.*LEXICON_FILES=mpqa=PATH"):
        entries("mpqa")
    with pytest.raises(UserError, match="No word list 'afin'"):
        entries("afin")


def test_a_missing_lexicon_is_fetched_through_nltk_if_it_can_be(tmp_path, monkeypatch):
    def download(corpus, quiet):
        (tmp_path / "corpora").mkdir()
        with zipfile.ZipFile(tmp_path / "corpora" / f"{corpus}.zip", "w") as archive:
            archive.writestr(f"{corpus}/positive-words.txt", "; a note\n\nzesty\n")
            archive.writestr(f"{corpus}/negative-words.txt", "glum\n")

    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    monkeypatch.setattr(nltk, "download", lambda corpus, quiet: False)
    with pytest.raises(UserError, match="'opinion' is not installed. Get it from https"):  # noqa: RUF043
        entries("opinion")
    monkeypatch.setattr(nltk, "download", download)
    assert entries("opinion") == {("zesty", None, 1), ("glum", None, -1)}


def test_the_shipped_tables_match_their_originals(data_dir, monkeypatch, tmp_path):
    names = ("opinion", "sentiwordnet", "pattern", "vader")
    shipped = [entries(name) for name in names]
    monkeypatch.setattr(nltk.data, "path", [str(data_dir / "nltk_data")])
    monkeypatch.setattr(catalogue, "FOLDER", tmp_path)
    assert [entries(name) for name in names] == shipped


def test_the_real_mpqa_file(data_dir):
    found = entries("mpqa", data_dir / "lexicons" / "subjclueslen1-HLTEMNLP05.tff")
    assert len(found) > 8000
    assert {("falter", "verb", -1), ("impassive", "adjective", -1)} <= found
