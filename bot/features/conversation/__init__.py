"""Beginning, redoing, stopping and returning to conversations."""
