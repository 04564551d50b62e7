"""Words that say little, spelt as cleaning leaves them: lower case and without apostrophes."""


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


NEGATORS = word_set(
    """no not nor never neither cannot without aint arent cant couldnt didnt doesnt dont hadnt
    hasnt havent isnt mightnt mustnt neednt shant shouldnt wasnt werent wont wouldnt"""
)

# The words of nltk's English list, held here so that nothing has to be downloaded.
ENGLISH = (NEGATORS - {"never", "neither", "cannot", "without", "cant"}) | word_set(
    """a about above after again against all am an and any are as at be because been before being
    below between both but by can d did do does doing don down during each few for from further had
    has have having he her here hers herself him himself his how i if im in into is it its itself
    ive just ll m ma me more most my myself now o of off on once only or other our ours ourselves
    out over own re s same she shes should shouldve so some such t than that thatll the their theirs
    them themselves then there these they this those through to too under until up ve very was we
    were what when where which while who whom why will with y you youd youll your youre yours
    yourself yourselves youve"""
)

# Pidgin's particles, pronouns and auxiliaries. `wahala` (trouble) carries sentiment, so it stays.
NIGERIAN = word_set(
    """abeg abi ba biko dat de deh dem dey di dis don e ehn kon kuku na naa nau oh oo ooo oooo ooooo
    oya sef sey sha shebi shey una wetin wey wia"""
)

# Appendix A of Antunes (2015): stop words that some lexicon holds.
SENTIMENT_BEARING = word_set(
    """a about above against all am an as be by do down further have i no not off on only other out
    over same some such then through too under up very"""
)
