"""Cleaning a text, and cutting it into words."""

import html
import re
import unicodedata
from html.entities import html5

import regex

# These are patterns and not an HTML parser, which would take all that follows "x<y" for a tag.
_MARKUP = re.compile(
    r"""<(script|style)\b[^<>]*+>(?:(?!<\1).)*?</\1>
    | <!--(?:(?!<!--).)*?--> | <[!?](?:doctype|xml)[^<>]*+>
    | </?[a-z][\w:-]*+(?:\s[^<>=]*+=[^<>]*+)?\s*+/?>
    | \[/?(?:b|i|u|url|img|quote|code|color|size)(?:=[^][]*+)?\]
    | \x1b\[[\d;]*+m | \\[a-z]++(?=\{) | \\(?:math|text)[a-z]++""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_BREAK = re.compile(r"</?(?:br|p|div|li|tr|h\d)\b", re.IGNORECASE).match
# A browser reads "&reg" in "terms&regulations". Here an entity needs its semicolon, unless it is no word.
_ENTITY = re.compile(
    r"""&(?:\#\d++;? | \#[xX][\da-fA-F]++;? | (\w++;)
    | nbsp | szlig | [a-zA-Z](?:acute|cedil|circ|grave|tilde|uml) | (?:amp|gt|lt|quot)\b)""",
    re.VERBOSE,
)
_TEX_ACCENT = re.compile(r"""(?<=\w)\\["'`^~](?:\{(\w)\}|([aeiouyn]))""")
# Links, e-mail addresses, @names and bare domains. Each starts at the start of a word, so the time is linear.
_ADDRESSES = re.compile(
    r"""(?:https?://|ftp://|mailto:|\bwww\.)[^\s<>"\u0e00-\u0eff\u3000-\u9fff]++
    | (?<![\w.+%-])(?:[\w.+%-]*+@\w[\w.-]*+
        | [\w.-]+\.(?:com|org|net|edu|gov|io|co\.uk)\b(?:/[!-~]*+)?
        | [\w-]++\.[a-z]{2}/[!-~]++)""",
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)
# Looking for these first spares most texts the slower pattern above.
_ADDRESS_HINT = re.compile(r"@|:/|\.[a-zA-Z]{2}")
# Unicode's normal form would join "™" to its word. The others are invisible, or stand for an apostrophe.
_CHARACTERS = str.maketrans(
    {"™": " ", "\xad": None, "\u200b": " ", "\ufeff": None} | dict.fromkeys("’‘´ʼʻ׳", "'")
)
_BACKTICK = re.compile(r"`(?<=\w`)(?=\w)")
# What is removed leaves a mark, so that no phrase reaches across it.
_GAP = " | "

_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# The letters of scripts that put no spaces between words. Katakana spells whole words, so it is not here.
UNSPACED = rf"[[\p{{Han}}\p{{Hiragana}}{_SOUTHEAST_ASIAN}]&&[\p{{L}}\p{{M}}]]"
_KATAKANA = r"[\p{Katakana}ー]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{UNSPACED}--{_KATAKANA}]"
WORD = rf"(?:{_LETTER}(?:{_LETTER}|[\p{{M}}\u200c\u200d])*+|{_KATAKANA}++)"
_EMOJI = r"[\p{Extended_Pictographic}--[©®]]"
_TOKEN = regex.compile(rf"({UNSPACED}++)|({WORD}(?:'{WORD})*+)|({_EMOJI})", regex.V1)
# An apostrophe is part of its word, as in "м'ясо", "o'clock" and "don't". It divides only beside a digit,
# after an elided French, Italian or Catalan word, and before an English or Turkish ending.
_DIVIDING = regex.compile(
    r"""'(?: (?<=\d') | (?=\d)
    | (?<=\b(?:[cdjlmnst] | \w*qu | (?:a|co|da|de|ne|que|su)ll | anch | co[ms] | dov | nessun | quest | senz
        | tutt | un)') (?!t\b)
    | (?=(?:[dms] | em | ll | re | ve | [ny]?[aeıiuü] | n?[ıiuü]n | n?[dt][ae](?:n|ki|y\w+)? | y?l[aeıiuü]
        | l[aeıiuü][kr]\w* | y?[dt][ıiuü]r? | [sd][ıiuü](?:n\w*)?)\b))""",
    regex.VERBOSE,
)
# A character with its marks. Thai and Lao also write some vowels before or after their consonant.
_SYLLABLE = regex.compile(r"[เ-ไເ-ໄ]?\X[ะาะາ]?")
# Longer numbers are mostly phone numbers and ids, and longer words are mostly encoded data.
_MOST_DIGITS, _MOST_LETTERS = 4, 40
# The same rules for ASCII, which this reads several times faster.
_ASCII_TOKEN = re.compile(
    rf"(?<![a-z0-9])(?!\d{{{_MOST_DIGITS + 1},}}+(?![a-z]))"
    rf"(?:[a-z0-9]++(?:'[a-z0-9]++)++|[a-z0-9]{{2,{_MOST_LETTERS}}}+(?![a-z0-9]))"
)

is_unspaced = regex.compile(UNSPACED, regex.V1).match
syllables = _SYLLABLE.findall
_is_fragment = regex.compile(rf"\P{{L}}*|\p{{Hiragana}}.*|.\p{{Hiragana}}|{_SYLLABLE.pattern}").fullmatch


def clean(text: str) -> str:
    """Remove markup, links and addresses, and give each character one spelling. The case is kept."""
    if "&" in text:
        # Exports often escape twice, as in "&amp;quot;".
        text = _ENTITY.sub(_decode, _ENTITY.sub(_decode, text))
    if not text.isascii():
        # The normal form splits a Thai vowel in two, which is undone here.
        text = unicodedata.normalize("NFKC", text.translate(_CHARACTERS)).replace("\u0e4d\u0e32", "\u0e33")
    if "\\" in text:
        text = _TEX_ACCENT.sub(lambda match: match[1] or match[2], text)
    if "`" in text:
        text = _BACKTICK.sub("'", text)
    if "<" in text or "[" in text or "\\" in text:
        text = _MARKUP.sub(_GAP, text)
    return _ADDRESSES.sub(_GAP, text) if _ADDRESS_HINT.search(text) else text


def mask_markup(text: str) -> str:
    """Return a text of the same length, in which markup, entities and addresses hold no punctuation."""
    if "&" in text:
        text = _ENTITY.sub(_blot, text)
    if "<" in text or "[" in text or "\\" in text:
        text = _MARKUP.sub(lambda tag: ("\n" if _BREAK(tag[0]) else "").ljust(len(tag[0])), text)
    return _ADDRESSES.sub(_blot, text) if _ADDRESS_HINT.search(text) else text


def _blot(match: re.Match[str]) -> str:
    # A link takes the punctuation that follows it.
    own = match[0].rstrip(".,!?)")
    return "_" * len(own) + match[0][len(own) :]


def _decode(entity: re.Match[str]) -> str:
    return html5.get(entity[1], entity[0]) if entity[1] else html.unescape(entity[0])


def lower(text: str) -> str:
    """Return the text in lower case. Python would give the Turkish "İ" a second dot."""
    return text.replace("İ", "i").lower()


def tokenize(text: str) -> list[str]:
    """Return the words of a clean text in lower case. Without spaces, they are syllables and their pairs."""
    if "'" in text:
        text = _DIVIDING.sub(" ", text)
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    tokens = []
    for run, word, emoji in _TOKEN.findall(text):
        if run:
            units = syllables(run)
            tokens += [*units, *map(str.__add__, units, units[1:])]
        elif emoji or "가" <= word <= "힣":  # One Korean syllable can be a word.
            tokens.append(emoji or word)
        elif 1 < len(word) <= (_MOST_DIGITS if word.isdigit() else _MOST_LETTERS) or "'" in word:
            tokens.append(word)
    return tokens


def is_fragment(token: str) -> bool:
    """Whether a token says little to a reader: a number, an emoji, one syllable or a Japanese ending."""
    return bool(_is_fragment(token))
