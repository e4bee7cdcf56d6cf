"""Reading a corpus in blocks, without its boilerplate and its repeats."""
