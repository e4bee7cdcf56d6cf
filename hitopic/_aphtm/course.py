"""Reports the progress of one fit to its progress bar and its checkpoint."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tqdm.auto import tqdm

from hitopic._aphtm.checkpoint import Checkpoint

# Each stage's name in the bar, and the percentages of a usual fit at which it starts and ends.
_STAGES = {
    "start": ("reading the documents", 0, 15),
    "words": ("training word vectors", 15, 40),
    "tree": ("finding the tree", 40, 75),
    "network": ("training the network", 75, 92),
    "paths": ("training the network", 3, 92),
    "keywords": ("ranking the keywords", 92, 100),
}


def progress_bar(is_shown: bool) -> tqdm:
    layout = "{l_bar}{bar}| {elapsed}{postfix}"
    return tqdm(desc="APHTM", total=100, postfix=_STAGES["start"][0], bar_format=layout, disable=not is_shown)


class Course:
    """`saved` is what an interrupted run of this fit left in its checkpoint, or empty."""

    def __init__(self, checkpoint: Checkpoint, bar: tqdm, seed: int) -> None:
        self._checkpoint, self._bar = checkpoint, bar
        self.saved = checkpoint.resume() or {}
        # Without a fixed seed, a resumed fit takes the checkpoint's.
        self.seed: int = self.saved.get("seed", seed)

    def report(self, stage: str, share: float, snapshot: Callable[[], dict[str, Any]] | None = None) -> None:
        """Show that this `share` of a stage is done, and keep the `snapshot` if a checkpoint is due."""
        if snapshot:
            self._checkpoint.offer(lambda: {**snapshot(), "seed": self.seed})
        name, start, end = _STAGES[stage]
        self._bar.set_postfix_str(name, refresh=share == 0)
        self._bar.update(round(start + share * (end - start)) - self._bar.n)

    def finish(self) -> None:
        self._checkpoint.finish()
        self.report("keywords", 1)
