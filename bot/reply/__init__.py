"""From a request to a persona's words, and all that a feature is built with."""
