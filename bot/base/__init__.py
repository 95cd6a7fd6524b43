"""What every other layer stands on: messages, settings, text and processes."""
