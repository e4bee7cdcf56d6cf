"""Embeddings of whole texts from a sentence-transformers model."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hitopic._command import check_extra, say
from hitopic._legacy import text as format_3
from hitopic._text.words import clean

# The prompts that a model may declare for this job, best first. None stands for its default one.
_PROMPT_NAMES = ("clustering", "Clustering", None, "document", "passage")
# The E5 models declare no prompt, but their cards ask for this one when texts are clustered.
_E5_PROMPT, _E5_CARD = "query: ", 'Use "query: " prefix'
_E5_NAME = re.compile(r"\be5-(small|base|large)(?!.*instruct)")
_SPACE = re.compile(r"\s")


@dataclass(frozen=True)
class Recipe:
    """How a folder's texts are embedded. It is stored, since later files must be embedded alike."""

    # Whether all of a long text is read, or only as much as the model takes at once.
    is_whole: bool
    # None leaves the choice to sentence-transformers.
    prompt: str | None


# What a folder of hitopic 0.3 used. It stores no recipe.
FIRST_RECIPE = Recipe(is_whole=False, prompt=None)


def embed(texts: Sequence[str], name: str, device: str, recipe: Recipe | None) -> tuple[np.ndarray, Recipe]:
    """Return a vector for each raw text, and the recipe: the one given, or else the model's own."""
    check_extra("embed")
    say(f"Embedding the texts with {name}")
    from sentence_transformers import SentenceTransformer

    encoder = SentenceTransformer(name, device=device)
    recipe = recipe or Recipe(is_whole=True, prompt=_own_prompt(encoder, name))
    texts = list(map(clean if recipe.is_whole else format_3.clean, texts))
    count, room = _token_counter(encoder, recipe.prompt or "")
    cut = [list(_pieces(text, count, room)) for text in texts]
    if not recipe.is_whole and (n_long := sum(len(pieces) > 1 for pieces in cut)):
        say(
            f"hitopic: warning: only the start of {n_long:,} long texts is embedded, as when this folder "
            "was fitted. A new fit reads all of each text."
        )
        cut = [[(text, 1)] for text in texts]
    parts, lengths = zip(*(piece for pieces in cut for piece in pieces), strict=True)
    vectors = np.asarray(encoder.encode(list(parts), prompt=recipe.prompt, show_progress_bar=True))
    return _means(vectors, np.array(lengths), [len(pieces) for pieces in cut]), recipe


def _own_prompt(encoder: Any, name: str) -> str:
    for key in _PROMPT_NAMES:
        if prompt := encoder.prompts.get(key or encoder.default_prompt_name):
            return str(prompt)
    # A copy in a folder may have any name, but it keeps its card.
    card = getattr(encoder, "_model_card_text", None) or ""
    return _E5_PROMPT if _E5_NAME.search(name.lower()) or _E5_CARD in card else ""


def _token_counter(encoder: Any, prompt: str) -> tuple[Callable[[str], int], float]:
    """Return a function that counts a text's tokens, and how many fit beside the prompt."""
    limit = encoder.max_seq_length
    if limit is None or math.isinf(limit) or not callable(encoder.tokenizer):
        return len, math.inf  # A model of static word vectors reads any length.

    def count(text: str, special: bool = False) -> int:
        return len(encoder.tokenizer(text, add_special_tokens=special, verbose=False)["input_ids"])

    return count, limit - count(prompt, special=True)


def _pieces(text: str, count: Callable[[str], int], room: float) -> Iterator[tuple[str, int]]:
    """Cut a text into pieces of like length that fit, and yield each with its number of tokens."""
    n_tokens = count(text)
    if n_tokens <= room or len(text) < 2:
        yield text, max(n_tokens, 1)
        return
    # Tokens are spread unevenly, so a piece aims below the limit. One that is still too long is cut again.
    step, start = math.ceil(len(text) / math.ceil(1.15 * n_tokens / room)), 0
    for aim in range(step, len(text) + step, step):
        space = _SPACE.search(text, aim, aim + step // 2)
        end = space.start() if space else aim
        if text[start:end].strip():
            yield from _pieces(text[start:end], count, room)
        start = end


def _means(vectors: np.ndarray, lengths: np.ndarray, n_pieces: Sequence[int]) -> np.ndarray:
    """Average each text's pieces by their length. A mean is shorter than its parts, so it is scaled back."""
    starts = np.cumsum([0, *n_pieces[:-1]])
    weights = (lengths / np.repeat(np.add.reduceat(lengths, starts), n_pieces)).astype(np.float32)
    means = np.add.reduceat(vectors * weights[:, None], starts)
    wanted = np.add.reduceat(np.linalg.norm(vectors, axis=1) * weights, starts)
    norms = np.linalg.norm(means, axis=1)
    return means * np.divide(wanted, norms, out=np.ones_like(norms), where=norms > 0)[:, None]
