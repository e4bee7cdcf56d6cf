"""The settings of APHTM's encoder."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Encoding:
    """The settings that define what `transform` computes, which a model stores."""

    # EM steps on a document's leaf weights, and the pseudo-words of the prior in and after those steps.
    em_steps: int
    inner_prior: float
    outer_prior: float
    # A document with this many distinct words trusts its context half way. A query of three words is
    # best described by those words alone, so it gets one EM step and no correction.
    half_trust: float
    # Brings the encoder's inputs near unit size.
    feature_scale: float
    # The encoder changes a leaf's log weight by at most this, so no leaf is talked out of its own words.
    max_correction: float
    # A word that training never saw has this share of an average word's frequency, so none is impossible.
    unseen: float
    # A word found in this many training documents counts half: a rare word's vector is mostly chance.
    half_support: float
    # Added to the logit of a seed word in its topic, and in one line of that topic's descendants.
    seed_logit: float
    # A document's score for a component is its log match with the cluster's words, plus the first number
    # times that with each ancestor's, plus the second times the cosine of their vectors.
    path_weight: float
    vector_weight: float
    # The component's logit is that score times this power. With embeddings, the second power stands in,
    # and the logit gains their cosine times the third number.
    word_power: float
    word_power_beside_embedding: float
    embedding_scale: float
    # About the match of a document with a cluster that has none of its words.
    no_match: float
    # The share of a document's weights that goes to its component's leaf. The rest is the mixture.
    component_share: float
    # The weight in `words="distinct"` of a word's log lift in the topic's own documents.
    keyword_lift: float
    # The leaves' prior lies this far from their sizes toward uniform, so that a small leaf is not starved.
    evenness: float
    # Whether a document's leaf is its likeliest component. In formats 1 and 2 it is its largest weight.
    files_by_component: bool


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
    path_weight=0.35,
    vector_weight=0.7,
    word_power=6.0,
    word_power_beside_embedding=3.5,
    embedding_scale=15.0,
    no_match=1e-3,
    component_share=0.3,
    keyword_lift=1.3,
    evenness=0.1,
    files_by_component=True,
)
# From this many documents on, the trained vectors say more, and count for more.
_LARGE_FROM = 50_000
LARGE_ENCODING = replace(
    ENCODING, path_weight=0.5, vector_weight=5.0, word_power=4.0, word_power_beside_embedding=2.0
)


def encoding_for(n_documents: int) -> Encoding:
    return LARGE_ENCODING if n_documents >= _LARGE_FROM else ENCODING
