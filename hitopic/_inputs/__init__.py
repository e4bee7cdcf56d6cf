"""Reading what users pass beside their counts."""
