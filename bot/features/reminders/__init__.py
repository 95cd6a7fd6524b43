"""Personas that write first: reminders and check-ins."""
