"""`learn_from="words"`: Algorithm 1 of the AP-HTM paper. docs/aphtm.md lists the departures."""
