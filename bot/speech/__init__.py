"""Hearing and speaking."""

from greenroom.bot.speech.health import check
from greenroom.bot.speech.speech import Speech

__all__ = ["Speech", "check"]
