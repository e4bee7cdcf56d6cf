"""The name inside a language model's answer."""

import pytest

from hitopic.edit._naming_answers import read_answer

FORMS = [
    "@",
    '"@"',
    "'@'.",
    "**@**",
    "- @",
    "1. @\n2. Another",
    "**Name:** @.\n",
    "**Topic name**: “@”",
    "**Name: @**",
    "<think>Hm.\nSo.</think>\n@",
    "<name>@</name>",
    '{"name": "@"}',
    "{'name': '@'}",
    '{"reason": "It fits", "topic_id": 3, "topic_name": "@"}',
    '{"topic": {"label": "@", "words": ["zip"]}}',
    '{"Thema": "@"}',
    '["@", "Another"]',
    '```json\n{\n  "name": "@"\n}\n```',
    'Here you are: {"name": "@"} I hope that it helps.',
    "Here is the name:\n```\n@\n```",
    "Sure! Here's a name for this topic:\n\n**@**\n\nIt fits, because most documents say so.",
    "Sure, here is a short name: @",
    'The topic could be named "@".',
    "The name of this topic is @.",
    "The topic is about @. It covers many reviews.",
    "A good name for this topic would be **@**, since the documents say so.",
    "Based on the keywords and documents, the best name is: @",
    "I would call it @ because the texts say so.",
    '"@" would be a good name.',
    '"@" - the documents are all about it',
    "@\n\nThis name fits the documents, and not the others.",
    "Heading: @",
    "The general subject of the documents in this topic is @.",
    "Das Thema heißt „@“.",
    "这个主题可以叫做「@」。",
]


@pytest.mark.parametrize("name", ["Broken zippers", "Men's shirts, too long", "拉链"])
def test_an_answer_loses_its_wrapping(name):
    forms = [form for form in FORMS if "'" not in name or "{'" not in form]
    assert {form: read_answer(form.replace("@", name)) for form in forms} == dict.fromkeys(forms, name)


def test_a_plain_name_is_kept_whole():
    names = [
        "Sizing: runs small",
        '"Runs small" complaints',
        "C#",
        "#MeToo",
        "St. Louis Blues",
        "Name changes",
    ]
    names += ["The Bible is true", "U.S. politics", "Title IX", "Size [petite]", "3.5 inch disks"]
    assert list(map(read_answer, names)) == names


def test_what_is_no_name_is_refused():
    answers = ['{"error": "Rate limit"}', '{"name": null}', '{"name": "Cut of', "<think>Never ends", "Name:"]
    answers += ["skin, hair, oz, cream, dry"]
    answers += ['I’m sorry, I cannot name "this".', "Sure!", "word " * 30, "\x1b[2JName", "[" * 5000, b"Name"]
    assert [name for name in map(read_answer, answers) if name] == []
