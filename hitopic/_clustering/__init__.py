"""The tree finder. Start reading at `finder.find_tree`."""
