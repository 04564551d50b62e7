"""Search queries and stream rules, built from the watchlist."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tickertone_core.errors import UserError
from tickertone_core.settings import Settings
from tickertone_core.watchlist import Entity

_HANDLE = re.compile(r"[A-Za-z0-9_]{1,15}")
_CASHTAG = re.compile(r"[A-Za-z]{1,6}([._][A-Za-z]{1,2})?")


@dataclass(frozen=True)
class Clause:
    """As many of one entity's terms as fit a query; nearly always all of them."""

    key: str
    entity: str
    terms: tuple[str, ...]

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """Roughly what X matches, which is more than what counts as a mention."""
        phrases = (r"\W*".join(re.findall(r"\w+", term)) for term in self.terms)
        signs = (re.escape(term[0].strip('"')) for term in self.terms)
        return re.compile(rf"(?i)(?<!\w)(?:{'|'.join(map(str.__add__, signs, phrases))})\b")


def x_handles(entity: Entity) -> list[str]:
    """An entity's handles, without those of other networks."""
    return [handle.lower() for handle in entity.handles if _HANDLE.fullmatch(handle)]


def clauses_for(settings: Settings) -> list[Clause]:
    clauses = []
    for entity in settings.watchlist:
        groups: list[list[str]] = []
        for term in _terms(entity, settings.x_cashtags):
            if groups and len(_query([*groups[-1], term])) <= settings.x_query_length:
                groups[-1].append(term)
            else:
                groups.append([term])
        clauses += [Clause(f"{entity.id}/{n}", entity.id, tuple(g)) for n, g in enumerate(groups)]
    if not clauses:
        raise UserError("Nothing that is watched can be searched on X. Add a name or an X handle.")
    return clauses


def query_for(clauses: Iterable[Clause]) -> str:
    return _query(term for clause in clauses for term in clause.terms)


def first_pack(clauses: Sequence[Clause], length: int) -> list[Clause]:
    """The first clause, and as many of the others as fit one query with it."""
    pack = [clauses[0]]
    for clause in clauses[1:]:
        if len(query_for([*pack, clause])) > length:
            break
        pack.append(clause)
    return pack


def who_pays(pack: Sequence[Clause], texts: Iterable[str]) -> dict[str, float]:
    """The posts that each entity brought in. Those of several, or of none in sight, are split."""
    posts: dict[str, float] = defaultdict(float)
    for text in texts:
        payers = [clause for clause in pack if clause.pattern.search(text)] or pack
        for clause in payers:
            posts[clause.entity] += 1 / len(payers)
    return posts


def _query(terms: Iterable[str]) -> str:
    # Search returns no reposts, so the stream must not either, or their volumes would differ.
    return f"({' OR '.join(dict.fromkeys(terms))}) -is:retweet"


def _terms(entity: Entity, cashtags: bool) -> list[str]:
    terms = [f"@{handle}" for handle in x_handles(entity)]
    for tag in entity.cashtags:
        terms.append(f"${tag.upper()}" if cashtags and _CASHTAG.fullmatch(tag) else f'"{tag}"')
    for name in entity.names:
        # Inside quotes, and with none of its own, a name cannot act as an operator.
        words = re.sub(r'["“”\\]', " ", name).split()
        terms.append(f'"{" ".join(words)}"')
        if len(parts := re.findall(r"[^\W_]+", name)) > 1:
            terms.append("#" + "".join(parts))
    return list({term.lower(): term for term in terms}.values())
