"""The terminal's two streams. Names and text from people and models are printed as they are."""

from rich.console import Console

console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
errors = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)
