"""The explorer: a topic tree as one offline web page."""
