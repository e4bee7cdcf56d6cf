"""Words as vectors and as a graph, and topics among them."""
