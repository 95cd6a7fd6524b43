"""What the web console has on its screen, beside the transcript."""
