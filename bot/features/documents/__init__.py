"""People's files: reading them, keeping their text, and answering from it."""
