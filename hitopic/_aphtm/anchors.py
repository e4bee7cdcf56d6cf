"""The anchor words of topics."""

from __future__ import annotations

from torch import Tensor

_TINY = 1e-30


def top_anchors(lift: Tensor, frequency: Tensor, n_anchors: int) -> Tensor:
    """Eq. 12: topics x anchors, where p(word | topic) is frequency x lift. It overwrites `lift`."""
    total = lift.sum(dim=1, keepdim=True)
    scores = lift.div_(total.clamp_min(_TINY)).pow_(3).mul_(total * frequency[:, None])
    if n_anchors == 1:
        return scores.argmax(dim=0)[:, None]
    return scores.topk(min(n_anchors, len(scores)), dim=0).indices.T
