"""The harness: suite, cases, cells, workers, rows."""
