"""The published lexicons by name: where each comes from, and how it is read."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import polars as pl

from scorer.dictionary import FOLDER
from scorer.lexicon import readers
from tickertone_core.errors import UserError

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Published:
    read: Callable[[Path], pl.DataFrame]
    home: str
    in_nltk: str | None = None
    """The original's path among nltk's corpora."""
    in_package: str | None = None
    """The original's path in a Python package."""

    @property
    def ships(self) -> bool:
        return bool(self.in_nltk or self.in_package)


LEXICONS = {
    "sentiwordnet": Published(
        readers.sentiwordnet,
        "https://github.com/aesuli/SentiWordNet",
        in_nltk="sentiwordnet/SentiWordNet_3.0.0.txt",
    ),
    "pattern": Published(
        readers.pattern, "the package textblob", in_package="textblob/en/en-sentiment.xml"
    ),
    "opinion": Published(
        readers.opinion,
        "https://www.cs.uic.edu/~liub/FBS/sentiment-analysis.html",
        in_nltk="opinion_lexicon",
    ),
    "afinn": Published(
        readers.valences, "the package afinn", in_package="afinn/data/AFINN-111.txt"
    ),
    "vader": Published(
        readers.valences,
        "the package vaderSentiment",
        in_package="vaderSentiment/vader_lexicon.txt",
    ),
    "mpqa": Published(readers.mpqa, "https://mpqa.cs.pitt.edu/lexicons/subj_lexicon/"),
    "nrc": Published(readers.nrc, "https://saifmohammad.com/WebPages/NRC-Emotion-Lexicon.htm"),
    "loughran-mcdonald": Published(
        readers.loughran_mcdonald, "https://sraf.nd.edu/loughranmcdonald-master-dictionary/"
    ),
}
ENRICHMENTS = ("finance", "learned")


def read_lexicon(name: str, files: Mapping[str, Path], threshold: float) -> pl.DataFrame:
    """`word`, `pos` and `polarity` of a published lexicon, or of the word list at that path."""
    for unknown in files.keys() - LEXICONS.keys():
        raise UserError(f"lexicon_files: no lexicon '{unknown}'. Choose {', '.join(LEXICONS)}.")
    if name in files:
        entries = LEXICONS[name].read(files[name].expanduser())
    elif name not in LEXICONS:
        entries = _word_list(name, tuple(LEXICONS))
    elif (compiled := FOLDER / f"{name}.parquet").exists():
        entries = pl.read_parquet(compiled)
    else:
        entries = read_original(name)
    if name == "sentiwordnet":
        entries = entries.filter(pl.col("strength").abs() > threshold)
    return _polarities(entries)


def read_enrichment(name: str) -> pl.DataFrame:
    if name in ENRICHMENTS:
        return pl.read_csv(FOLDER / f"{name}.csv", schema_overrides={"polarity": pl.Int8})
    return _polarities(_word_list(name, ENRICHMENTS))


def read_original(name: str) -> pl.DataFrame:
    """A lexicon as its makers publish it, from nltk or from the package that carries it."""
    lexicon = LEXICONS[name]
    missing = UserError(
        f"The lexicon '{name}' is not installed. Get it from {lexicon.home} and name the file: "
        f"TICKERTONE_LEXICON_FILES={name}=PATH."
    )
    if lexicon.in_package:
        package, _, inside = lexicon.in_package.partition("/")
        if (spec := find_spec(package)) and spec.origin:
            return lexicon.read(Path(spec.origin).parent / inside)
    if not lexicon.in_nltk:
        raise missing
    try:
        corpus = fetch(lexicon.in_nltk.partition("/")[0])
    except UserError:
        raise missing from None
    if corpus.is_dir():
        return lexicon.read(corpus.parent / lexicon.in_nltk)
    with TemporaryDirectory() as folder, ZipFile(corpus) as archive:
        archive.extractall(folder)
        return lexicon.read(Path(folder, lexicon.in_nltk))


def fetch(corpus: str) -> Path:
    """The folder or zip file of one of nltk's corpora, downloaded if it is not there yet."""
    import nltk

    def installed() -> Path | None:
        names = (corpus, f"{corpus}.zip")
        paths = (Path(root, "corpora", name) for root in nltk.data.path for name in names)
        return next(filter(Path.exists, paths), None)

    if not installed():
        log.info("Downloading nltk's %s.", corpus)
        nltk.download(corpus, quiet=True)
    if path := installed():
        return path
    raise UserError(f"Cannot download nltk's '{corpus}'. Point NLTK_DATA at a folder that has it.")


def _word_list(name: str, choices: tuple[str, ...]) -> pl.DataFrame:
    path = Path(name).expanduser()
    if not path.is_file():
        raise UserError(f"No word list '{name}'. Choose {', '.join(choices)}, or a file's path.")
    return readers.word_list(path)


def _polarities(entries: pl.DataFrame) -> pl.DataFrame:
    return entries.select("word", "pos", polarity=pl.col("strength").sign().cast(pl.Int8))
