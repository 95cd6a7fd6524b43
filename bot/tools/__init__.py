"""Look-ups and maths. They know nothing of chats: each takes a question, a helper model and a way to show progress."""
