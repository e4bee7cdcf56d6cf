"""Plain data in files, and the versions of its format."""
