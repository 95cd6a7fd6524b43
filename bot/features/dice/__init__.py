"""Dice, thrown by code."""
