"""`learn_from="words"`: Algorithm 1 of the AP-HTM paper. docs/benchmarks-words.md lists the departures."""
