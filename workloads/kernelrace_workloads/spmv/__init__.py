"""Sparse matrix times dense vector."""
