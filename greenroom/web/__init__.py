"""The web console: server-rendered pages behind a one-time link."""
