"""Personas that write first."""
