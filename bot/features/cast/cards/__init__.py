"""Character cards, world files and persona files: reading them leniently, and writing them back."""
