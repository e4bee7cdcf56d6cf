"""The parts of a `TopicTree`: one topic, its record in JSON, and the search."""
