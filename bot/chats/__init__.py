"""What is kept for each chat: its settings, its inbox, who may speak there and what they spend."""
