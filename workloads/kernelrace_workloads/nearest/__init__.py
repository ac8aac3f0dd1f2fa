"""Keeping the k smallest distances, with ties to the lower index. kNN and the DTW join share it."""
