"""The terminal as a platform: a chat for a person, or one message a line for a pipe."""
