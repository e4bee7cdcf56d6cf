"""The words that say "not", and the words that they deny."""

from collections.abc import Mapping

import numpy as np

# These deny what follows. They are English, other Germanic, Romance, Slavic, and further languages.
_BEFORE = """not no never cannot without hardly barely unable nor cant dont doesnt didnt isnt wasnt arent
werent wont wouldnt couldnt shouldnt hasnt havent
kein keine keinen keinem keiner keines ohne geen zonder ingen inget inga utan uden uten
ne sans aucun aucune non senza nessun nessuna nunca sin tampoco ningún ninguna não nao sem nem nenhum nenhuma
nu fără не нет без ни ні немає няма bez brak není nije nema δεν δε μη μην χωρίς
ei eivät ilman nincs tidak tak bukan belum tanpa không chưa chẳng لا لم لن ليس غير بدون לא אין בלי 안 못
不 没 沒 无 無 未 ไม่"""
# These may also deny what came before, as in "funktioniert nicht".
_EITHER = "nicht nie niemals niet nooit inte ikke aldrig aldri ekki pas jamais नहीं نہیں"
_AFTER = "değil degil değildi yok yoktu نیست"
# Japanese and Korean join their "not" to a verb's ending, or to an auxiliary verb.
JAPANESE_ENDINGS = ("なかった", "ない", "なく", "ません")
_KOREAN_STARTS = ("않", "없", "못하", "못해", "안되", "안돼", "안됩")
# Each of these means something else in a language that has the words beside it.
_FALSE_FRIENDS = {
    "no": "não uma",
    "nu": "inte ikke niet och og het",
    "ne": "bir çok che",
    "ei": "und ikke",
    "pas": "het",
    "sin": "och og the",
    "sem": "the ekki",
    "tak": "się jest je og",
    "ingen": "het",
}
_RIVAL_SHARE = 0.3
# A denial ends at these, as in "not only" and "not cheap but".
_ENDS = "and but only because nur aber sondern und et mais pero sino solo y e ma mas но только"
# It reaches over this many small words, as in "not at all flattering".
MOST_SKIPPED = 2


def negators(counts: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """Return which of a corpus's words deny a later word, and which an earlier one."""
    before, after = ({*f"{own} {_EITHER}".split()} for own in (_BEFORE, _AFTER))
    for word, rivals in _FALSE_FRIENDS.items():
        if sum(counts.get(rival, 0) for rival in rivals.split()) > _RIVAL_SHARE * counts.get(word, 0):
            before, after = before - {word}, after - {word}
    return (
        np.array([word in before or word.endswith("n't") for word in counts]),
        np.array(
            [
                word in after or word.endswith(JAPANESE_ENDINGS) or word.startswith(_KOREAN_STARTS)
                for word in counts
            ]
        ),
    )


def ends_denial(word: str) -> bool:
    return f" {word} " in f" {_ENDS} "


def denied(is_negator: np.ndarray, is_small: np.ndarray) -> np.ndarray:
    """Return which words of a sequence follow a negator, with only a few small words in between."""
    reached = is_denied = np.append(False, is_negator[:-1])
    for _ in range(MOST_SKIPPED):
        reached = np.append(False, (reached & is_small)[:-1])
        is_denied = is_denied | reached
    return is_denied
