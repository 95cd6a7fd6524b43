"""One folder for each feature. Its `feature.py` says what it adds; none imports another."""
