"""Seeing, steering and erasing what is remembered."""
