"""Conversations into and out of files."""
