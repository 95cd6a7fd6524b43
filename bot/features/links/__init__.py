"""Reading the pages that people link to."""
