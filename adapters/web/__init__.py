"""The browser as a second way into the terminal's private chat."""
