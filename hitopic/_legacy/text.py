"""How a TextVectorizer of format 3 reads a text. Its model's results depend on this, so it never changes."""

import html
import re
import unicodedata

import regex

_MARKUP = re.compile(
    r"""<(script|style)\b[^<>]*+>(?:(?!<\1).)*?</\1>
    | <!--(?:(?!<!--).)*?--> | <[!?](?:doctype|xml)[^<>]*+>
    | </?[a-z][\w:-]*+(?:\s[^<>=]*+=[^<>]*+)?\s*+/?>
    | \[/?(?:b|i|u|url|img|quote|code|color|size)(?:=[^][]*+)?\]
    | \x1b\[[\d;]*+m | \\[a-z]++(?=\{) | \\(?:math|text)[a-z]++""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_TEX_ACCENT = re.compile(r"""(?<=\w)\\["'`^~](?:\{(\w)\}|([aeiouyn]))""")
_ADDRESSES = re.compile(
    r"""(?:https?://|ftp://|mailto:|\bwww\.)[^\s<>"\u0e00-\u0eff\u3000-\u9fff]++
    | (?<![\w.+%-])(?:[\w.+%-]*+@\w[\w.-]*+
        | [\w.-]+\.(?:com|org|net|edu|gov|io|co\.uk)\b(?:/[!-~]*+)?
        | [\w-]++\.[a-z]{2}/[!-~]++)""",
    re.IGNORECASE | re.ASCII | re.VERBOSE,
)
_ADDRESS_HINT = re.compile(r"@|:/|\.[a-zA-Z]{2}")
_CHARACTERS = str.maketrans({"™": " ", "’": "'", "´": "'", "\xad": None, "\u200b": " ", "\ufeff": None})
_GAP = " | "
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNSPACED = rf"[[\p{{Han}}\p{{Hiragana}}{_SOUTHEAST_ASIAN}]&&[\p{{L}}\p{{M}}]]"
_KATAKANA = r"[\p{Katakana}ー]"
_LETTER = rf"[[\p{{L}}\p{{N}}]--{_UNSPACED}--{_KATAKANA}]"
_WORD = rf"(?:{_LETTER}(?:{_LETTER}|[\p{{M}}\u200c\u200d])*+|{_KATAKANA}++)"
_EMOJI = r"[\p{Extended_Pictographic}--[©®]]"
_TOKEN = regex.compile(rf"({_UNSPACED}++)|({_WORD}(?:'t\b)?)|({_EMOJI})", regex.V1)
_SYLLABLE = regex.compile(r"[เ-ไເ-ໄ]?\X[ะาะາ]?")
_MOST_DIGITS, _MOST_LETTERS = 4, 40
_ASCII_TOKEN = re.compile(
    rf"(?<![a-z0-9])(?!\d{{{_MOST_DIGITS + 1},}}+(?![a-z]))"
    rf"[a-z0-9]{{2,{_MOST_LETTERS}}}+(?![a-z0-9])(?:'t\b)?"
)


def clean(text: str) -> str:
    if "&" in text:
        text = html.unescape(html.unescape(text))
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text.translate(_CHARACTERS)).replace("\u0e4d\u0e32", "\u0e33")
    if "\\" in text:
        text = _TEX_ACCENT.sub(lambda match: match[1] or match[2], text)
    if "<" in text or "[" in text or "\\" in text:
        text = _MARKUP.sub(_GAP, text)
    return _ADDRESSES.sub(_GAP, text) if _ADDRESS_HINT.search(text) else text


def prepare(text: str) -> str:
    return clean(text).replace("İ", "i").lower()


def tokenize(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_TOKEN.findall(text)
    tokens = []
    for run, word, emoji in _TOKEN.findall(text):
        if run:
            units = _SYLLABLE.findall(run)
            tokens += [*units, *map(str.__add__, units, units[1:])]
        elif emoji or "가" <= word <= "힣":  # One Korean syllable can be a word.
            tokens.append(emoji or word)
        elif 1 < len(word) <= (_MOST_DIGITS if word.isdigit() else _MOST_LETTERS):
            tokens.append(word)
    return tokens
