"""Choosing, instructing and making personas, and scenes among them."""
