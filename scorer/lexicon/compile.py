"""Rebuilds the shipped lexicons and dictionary: `python -m scorer.lexicon.compile`.

Needs the packages `afinn` and `vaderSentiment`, and nltk's `wordnet` and `framenet_v17`.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import polars as pl

from scorer.dictionary import FOLDER, PartOfSpeech
from scorer.lexicon.catalogue import LEXICONS, fetch, read_original
from scorer.lexicon.readers import PENN_TAGS

_WORD = r"^[a-z]+(?:-[a-z]+)*$"
_WORDNET = {"noun": "n", "verb": "v", "adjective": "a", "adverb": "r"}
_FRAMENET = {**_WORDNET, "adverb": "adv"}


def compile_lexicons() -> set[str]:
    """Write each lexicon that may ship, and return all their words."""
    words: set[str] = set()
    for name, lexicon in LEXICONS.items():
        if lexicon.ships:
            entries = read_original(name).sort("word", "pos", "strength")
            entries.write_parquet(FOLDER / f"{name}.parquet", compression_level=19)
            words.update(entries["word"])
    return words


def compile_dictionary(lexicon_words: set[str]) -> None:
    from nltk.corpus import framenet, wordnet
    from textblob.en import lexicon, tag

    fetch("wordnet")
    fetch("framenet_v17")
    frames = defaultdict(set)
    for frame in framenet.frames():
        for unit in frame.lexUnit:
            frames[unit].add(frame.name)

    inflected = _inflections(lexicon_words | set(wordnet.all_lemma_names("v")))
    known = {*lexicon_words, *wordnet.all_lemma_names(), *filter(str.islower, lexicon)}
    words = pl.Series(sorted(known | set(filter(wordnet.morphy, inflected))))
    rows = []
    for word in words.filter(words.str.contains(_WORD)):
        penn = tag(word, tokenize=False)[0][1]
        pos = PENN_TAGS.get(penn[:2], "other")
        lemma, part = _lemma(wordnet, word, penn)
        rows.append(
            {
                "word": word,
                "pos": pos,
                "noun_or_verb": bool(wordnet.morphy(word, "n") and wordnet.morphy(word, "v")),
                "lemma": lemma if lemma != word else None,
                "synset": wordnet.synsets(lemma, _WORDNET[part])[0].name() if part else None,
                "frames": sorted(frames[f"{lemma}.{_FRAMENET[part]}"]) if part else [],
            }
        )
    table = pl.DataFrame(rows, schema_overrides={"pos": PartOfSpeech}, infer_schema_length=None)
    table.write_parquet(FOLDER / "dictionary.parquet", compression_level=19)


def _inflections(words: Iterable[str]) -> set[str]:
    """More than exist: WordNet is asked afterwards which of them it can undo."""
    forms = set()
    for word in words:
        root, doubled, i = word.removesuffix("e"), word + word[-1], word.removesuffix("y") + "i"
        plural = word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")
        forms |= {plural, root + "ed", root + "ing", doubled + "ed", doubled + "ing"}
        forms |= {i + "es", i + "ed"} if word.endswith("y") else set()
    return forms


def _lemma(wordnet: Any, word: str, penn: str) -> tuple[str, str | None]:
    """The base form, and the part of speech under which WordNet has it."""
    if penn[:2] not in PENN_TAGS:
        return word, None
    for part in (PENN_TAGS[penn[:2]], *_WORDNET):
        # WordNet lists some inflections as words too ("profits"); the tag says which is meant.
        if forms := wordnet._morphy(word, _WORDNET[part]):
            is_inflected = penn in ("NNS", "VBD", "VBG", "VBN", "VBZ", "JJR", "JJS")
            return next((f for f in forms if is_inflected and f != word), forms[0]), part
    return word, None


if __name__ == "__main__":
    compile_dictionary(compile_lexicons())
