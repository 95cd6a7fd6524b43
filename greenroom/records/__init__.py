"""What the operator sees of the stored data, and may do to it, from the console."""
