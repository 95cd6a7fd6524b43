"""A persona's emoji on a message."""
