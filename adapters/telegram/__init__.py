"""Telegram, by polling or by webhook."""

from greenroom.adapters.telegram.adapter import TelegramAdapter, check

__all__ = ["TelegramAdapter", "check"]
