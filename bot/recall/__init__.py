"""Finding the old turns that bear on what is being said."""
