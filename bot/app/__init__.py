"""The way of a message: it is admitted, waits in its inbox, is handled by a feature, and commits."""
