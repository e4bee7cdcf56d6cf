"""Finding the name in a language model's answer."""

import ast
import json
import re
from typing import Any

# A longer answer is an explanation, not a name. Only the start of an answer is searched for one.
_MOST_WORDS, _MOST_CHARACTERS, _SEARCHED = 10, 80, 2000
# With more commas, it only repeats the keywords.
_MOST_COMMAS = 3
_THOUGHTS = re.compile(r"<think>.*?(?:</think>|\Z)", re.DOTALL)
_FENCE = re.compile(r"```(?:\w*\n)?(.*?)(?:```|\Z)", re.DOTALL)
_JSON = re.compile(r"""\{\s*["'].*\}|\[\s*["'{].*\]""", re.DOTALL)
_TAG = re.compile(r"<(name|label|title|topic|answer)>(.*?)</\1>", re.DOTALL | re.IGNORECASE)
_KEYS = ("name", "label", "title", "topic", "answer")
_REFUSAL = re.compile(
    r"(?:i'm|i am|i can(?:not|'t)|i (?:need|apologi|do not|don't)|sorry[,.]|as an ai|unfortunately,|error:)",
    re.IGNORECASE,
)
_GREETING = re.compile(r"^(?:sure|okay|ok|certainly|of course)[,.!]\s*", re.IGNORECASE)
# The start of a sentence, up to the name: "Name:", "A good name for this topic would be", "I would call it".
_LEAD_IN = re.compile(
    r"""(?: (?:[\w']+\ ){0,2}(?:name|label|title|topic|subject|heading|answer)\W*?[:：]
    | (?:here(?:'s|\ is)|based\ on|the|an?|my)\b[^:"“]*?\b(?:name|label|title|topic)\b[^:"“.]*:
    | (?:based\ on[^,]*,\ )? (?:
        (?:the|this|that|an?|my|one)\ (?:\w+\ ){0,3}?(?:name|label|title|topic|subject|heading|answer)
            (?:\ (?:for|of|that|shared)(?:\ \w+){1,7}?)? \ (?:is|(?:would|could|should|can|might)\ be)
            (?:\ (?:about|called|named|titled))?
        | (?:the|these)\ (?:documents|texts)(?:\ in\ this\ topic)?(?:\ all)?
            \ (?:are(?:\ all)?\ about|discuss|share\ (?:the|a)\ (?:\w+\ )?subject(?:\ of)?)
        | i(?:\ would|'d)?\ (?:suggest|(?:call|name)\ (?:it|this(?:\ topic)?))
    )\b:? )""",
    re.IGNORECASE | re.VERBOSE,
)
_BOLD_LEAD_IN = re.compile(
    r"^\*\*((?:\w+ )?(?:name|label|title|topic|subject|heading|answer))[*:]++", re.IGNORECASE
)
_QUOTED = re.compile(
    r"""\*\*(.+?)\*\* | "(.+?)" | [“„](.+?)[”“] | «(.+?)» | 「(.+?)」
    | `(.+?)` | (?<!\w)['‘](.+?)['’](?!\w)""",
    re.VERBOSE,
)
_REASON = re.compile(r"[.!](?<=\w{4}.) |\. (?=It |This |The )|。|,? (?:because|since|as it|which) ")
_BULLET = re.compile(r"^(?:[-•*#>]+ |\d[.)] )+")
_WRAPPING = " \t\"'`*“”„‘’«»「」"


def without_thoughts(answer: str) -> str:
    return _THOUGHTS.sub("", answer)


def read_answer(answer: Any) -> str | None:
    """Return the name in an answer, without JSON, quotes or a sentence around it. None if there is none."""
    if not isinstance(answer, str):
        return None
    text = without_thoughts(answer).strip()[:_SEARCHED]
    if fenced := _FENCE.search(text):
        text = fenced[1]
    if tagged := _TAG.search(text):
        text = tagged[2]
    if data := _JSON.search(text):
        text = _field(_parsed(data[0]))
    if _REFUSAL.match(text.replace("’", "'")):
        return None
    lines = (_in_line(line) for line in text.splitlines() if not line.rstrip(_WRAPPING).endswith((":", "：")))
    name = next(filter(None, lines), "")
    is_short = len(name) <= _MOST_CHARACTERS and len(name.split()) <= _MOST_WORDS
    is_short &= name.count(",") <= _MOST_COMMAS
    is_plain = name.replace("\u200c", "").replace("\u200d", "").isprintable() and not {*"{}"} & {*name}
    return name if is_short and is_plain and any(map(str.isalpha, name)) else None


def _parsed(text: str) -> Any:
    # Models also write Python's quotes.
    for parse in (json.loads, ast.literal_eval):
        try:
            return parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def _field(data: Any) -> str:
    """Return the text under a key such as "topic_name", or under the only key; or a list's first item."""
    if isinstance(data, dict):
        named = [value for word in _KEYS for key, value in data.items() if word in str(key).lower()]
        data = named or (list(data.values()) if len(data) == 1 and "error" not in data else [])
    if isinstance(data, list):
        return next(filter(None, map(_field, data)), "")
    return data if isinstance(data, str) else ""


def _in_line(line: str) -> str:
    line = _GREETING.sub("", _BULLET.sub("", " ".join(line.split())))
    line = _BOLD_LEAD_IN.sub(r"\1:", line)
    if lead_in := _LEAD_IN.match(line):
        line = line[lead_in.end() :].strip()
    if quoted := _QUOTED.search(line):
        rest = line[quoted.end() :]
        is_sentence = line.endswith((".", "。", "!")) or len(line.split()) > _MOST_WORDS
        if is_sentence or (not quoted.start() and not rest[:2].strip().isalnum()):
            line = quoted[quoted.lastindex or 0]
        elif quoted[0][0] not in "*`":
            # The quotes belong to the name, as in: "Runs small" complaints.
            return line
    return _REASON.split(line)[0].lstrip(_WRAPPING).rstrip(_WRAPPING + ".。,")
