"""Settings: the lexicon scorer."""

from pydantic import BaseModel


class LexiconSettings(BaseModel):
    """The lexicon scorer."""
