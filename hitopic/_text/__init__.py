"""From raw text in any language to words, stop words and counts."""
