"""Words that show how people talk, and not what they talk about (model-labelled)."""

# English hedges, and verbs and nouns that suit any subject. A fit on passages treats them as stop words.
_FILLERS = """
able absolutely actually add added adds ago agree agreed anybody anymore apparently ask asked asking away
bad basically believe better bit came certainly come comes coming completely day days decided definitely
different end ended entire especially exactly extremely fact fairly feel feeling feels felt figured finally
find finding fine found gave generally get gets getting give given gives giving glad go goes going gone
gonna gotten guess guy guys happen happened happens heard hello hey hi highly honestly hope hoped hoping
idea immediately incredibly instead just kept kinda knew know knows later left let like liked likely likes
literally little look looked looking looks lot lots made make makes making maybe means mentioned need needed
needs nicely normally noted oh ok okay ones overall particular particularly perfectly person personally
pleasantly point possible probably puts quite rather read real really reason recently right sadly said saw
say saying says seem seems seen simply slightly somewhat soon sorry sort start started stuff super suppose
sure surprised tad take taken takes taking tell tells tend thing things think thinking thinks thought today
told tonight tons took totally tried tries truly try trying turned typically understand unfortunately usual
usually ve want wanted wanting wants way ways went wish wonder wondering writes wrote yeah year years yes
yesterday
"""
FILLERS = frozenset(_FILLERS.split())
# Praise that says nothing more. A fit on passages keeps these words in one leaf.
_PRAISE = """
amazing awesome best brilliant excellent fabulous fantastic good great love loved lovely loves loving nice
perfect superb terrific wonderful
"""
PRAISE = frozenset(_PRAISE.split())
# Other vague words that can be all that a passage says, and Chinese words that lead up to a verb.
_VAGUE = """
appreciate appreciated article easily far kind mean new people plus pretty thank thanks time times use used
uses using 么 会 再 够 太 很 怎 會 有 法 能
"""
TALK = FILLERS.union(PRAISE, _VAGUE.split())
# A word that mostly follows one of these says what the writer did or thought, as in "I ordered".
FIRST_PERSON = frozenset(
    [
        "i",
        "i'm",
        "i've",
        "i'd",
        "i'll",
        "we",
        "we're",
        "we've",
        "ich",
        "wir",
        "je",
        "nous",
        "ik",
        "jag",
        "jeg",
        "yo",
        "eu",
        "я",
        "мы",
    ]
)
# These burst in every new batch, and are no news.
CALENDAR = frozenset(
    [
        "january",
        "february",
        "march",
        "april",
        "may",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
        "jan",
        "feb",
        "mar",
        "apr",
        "jun",
        "jul",
        "aug",
        "sep",
        "sept",
        "oct",
        "nov",
        "dec",
        "monday",
        "tuesday",
        "wednesday",
        "thursday",
        "friday",
        "saturday",
        "sunday",
        "januar",
        "februar",
        "märz",
        "mai",
        "juni",
        "juli",
        "oktober",
        "dezember",
        "januari",
        "februari",
        "maart",
        "mei",
        "augustus",
        "janvier",
        "février",
        "mars",
        "avril",
        "juin",
        "juillet",
        "août",
        "septembre",
        "octobre",
        "novembre",
        "décembre",
        "enero",
        "febrero",
        "marzo",
        "abril",
        "mayo",
        "junio",
        "julio",
        "agosto",
        "septiembre",
        "octubre",
        "noviembre",
        "diciembre",
        "gennaio",
        "febbraio",
        "aprile",
        "maggio",
        "giugno",
        "luglio",
        "settembre",
        "ottobre",
        "dicembre",
        "janeiro",
        "fevereiro",
        "março",
        "maio",
        "junho",
        "julho",
        "setembro",
        "outubro",
        "novembro",
        "dezembro",
    ]
)
