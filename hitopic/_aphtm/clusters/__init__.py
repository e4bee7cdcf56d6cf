"""From document vectors to a tree of document clusters."""
