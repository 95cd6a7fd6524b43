"""What the people in a story add to it: their characters, and the author's note."""
