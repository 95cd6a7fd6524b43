"""Running the bot from a chat: access, budgets, settings and help."""
