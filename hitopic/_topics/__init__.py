"""The parts of a `TopicTree`: one topic, its record in JSON, the search, and the data of its page."""
