"""A model on this machine, behind the same protocol as any other."""
