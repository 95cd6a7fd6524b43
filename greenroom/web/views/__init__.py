"""The pages. Each module here with `routes` adds them to the console."""
