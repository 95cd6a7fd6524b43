"""Voice notes in, and replies read aloud."""
