"""The settings of APHTM's encoder."""

from __future__ import annotations

from dataclasses import dataclass

from hitopic._clusters.fitting import EVENNESS


@dataclass(frozen=True)
class Encoding:
    """The settings that define what `transform` computes, which a model stores."""

    # The number of EM steps on a document's leaf weights, and the prior's pseudo-counts during and after
    # them.
    em_steps: int
    inner_prior: float
    outer_prior: float
    # A document with this many distinct words gets half of the effect of the later EM steps and of the
    # network's correction. A query of three words is described best by those words alone, so it gets almost
    # none.
    half_trust: float
    # Brings the encoder's inputs near unit size.
    feature_scale: float
    # The encoder changes a leaf's log weight by at most this, so it cannot overrule the document's words.
    max_correction: float
    # A word that training never saw has this share of an average word's frequency, so none is impossible.
    unseen: float
    # A word found in this many training documents counts half: a rare word's vector is mostly chance.
    half_support: float
    # Added to the logit of a seed word in its topic, and in that topic's descendants down to one leaf.
    seed_logit: float
    # The share of a document's weights that goes to its component's leaf. The rest is the mixture.
    component_share: float
    # The weight in `words="distinct"` of a word's log lift in the topic's own documents.
    keyword_lift: float
    # The leaves' mean weights lie this far toward uniform.
    evenness: float


ENCODING = Encoding(
    em_steps=4,
    inner_prior=16.0,
    outer_prior=0.1,
    half_trust=12.0,
    feature_scale=4.0,
    max_correction=2.0,
    unseen=0.01,
    half_support=10.0,
    seed_logit=2.0,
    component_share=0.3,
    keyword_lift=1.3,
    evenness=EVENNESS,
)
