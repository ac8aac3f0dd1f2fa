"""Finding every occurrence of many patterns in one pass over a text."""
