"""The stop words of a corpus, which may mix languages."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
from stop_words import AVAILABLE_LANGUAGES, get_stop_words

from hitopic._text.shared_words import FEWEST_TEXTS
from hitopic._text.words import clean, lower

# Published English lists hold words that can be a subject, such as "computer". scikit-learn's has the fewest.
_SUBJECTS = """amount back bill bottom call cry detail empty fill fire front full interest mill move name part
serious show side sincere system thick thin top"""
# It lacks contractions, a few forms of verbs, and the usual slips in typing its words.
_MORE = """ain't aren't can't couldn't didn't doesn't don't hadn't hasn't haven't isn't shouldn't wasn't
weren't won't wouldn't didnt doesnt dont isnt wasnt wont im ive ll ve did does doing having got just really
shall theirs adn hte jsut taht teh"""
_ENGLISH = ENGLISH_STOP_WORDS.difference(_SUBJECTS.split()).union(_MORE.split())
# The nouns of other lists that can be a subject, such as "work", "account" and "back" (model-labelled).
_OTHER_SUBJECTS = {
    "czech": "článek článku články chuti design email strana tema tipy",
    "french": "dos droite essai force mine mot nom parole pièce sujet valeur voie",
    "italian": "colla collo comprare gente lavoro nome persone rispetto",
    "portuguese": "caminho cara corrente direita estado horas nome povo tempo trabalhar trabalho valor",
    "russian": "время времени жизнь имя люди мира человек",
    "spanish": """cuenta embargo empleo emplear estado estados fuerza tiempo trabaja trabajan trabajar trabajo
        uso valor""",
    "swedish": "beslut höger nummer vänster",
    "ukrainian": "життя ім'я люди людина мати миру час часу",
}
# The Turkish list was decoded as Latin-1.
_TURKISH_LETTERS = str.maketrans("ýþð", "ışğ")
# One listed word proves nothing: "car" and "son" are stop words in French.
_FEWEST_WORDS = 3
# If no language is recognized in this share of the texts, they count as English.
_LEAST_SHARE = 0.1


@cache
def _lists() -> dict[str, frozenset[str]]:
    others = sorted(set(AVAILABLE_LANGUAGES) - {"english"})
    return {"english": _ENGLISH} | {language: _published(language) for language in others}


def _published(language: str) -> frozenset[str]:
    # An elided word, such as "qu'", is counted without its apostrophe.
    words = (lower(clean(word)).rstrip("'") for word in get_stop_words(language))
    letters = _TURKISH_LETTERS if language == "turkish" else {}
    return frozenset(word.translate(letters) for word in words) - set(
        _OTHER_SUBJECTS.get(language, "").split()
    )


def main_language(stop_words: set[str]) -> str:
    """Return the language whose whole list `find_stop_words` has returned."""
    return next(language for language, words in _lists().items() if words <= stop_words)


def find_stop_words(documents: Sequence[Sequence[str]]) -> set[str]:
    """Return the stop words of the main language of these tokenized texts, and those of other languages.

    A word of another language's list counts only if most texts that hold it are in such a language. So a
    few German texts do not take "war" from the English ones.
    """
    lists, listing = _lists(), defaultdict(list)
    for language, words in lists.items():
        for word in words:
            listing[word].append(language)
    n_texts: Counter[str] = Counter()
    balance: Counter[str] = Counter()
    n_holding: Counter[str] = Counter()
    for tokens in documents:
        listed = sorted(listing.keys() & tokens)
        n_holding.update(listed)
        votes = Counter(language for word in listed for language in listing[word])
        language = max(lists, key=votes.__getitem__)
        is_clear = votes[language] >= _FEWEST_WORDS
        n_texts[language] += is_clear
        for word in listed:
            # A text that falls one word short of a language has no say.
            has_say = word not in lists[language] or votes[language] != _FEWEST_WORDS - 1
            balance[word] += has_say * (1 if is_clear and word in lists[language] else -1)
    main = max(lists, key=n_texts.__getitem__)
    if n_texts[main] < _LEAST_SHARE * len(documents):
        main = "english"
    # The result is stored, and a listed word of one text may be a name, such as "Ben" or "Dan".
    return {word for word, lead in balance.items() if lead > 0 and n_holding[word] >= FEWEST_TEXTS} | lists[
        main
    ]
