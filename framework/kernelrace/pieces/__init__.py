"""A case in pieces: as batches on one device, as a stream, or over MPI ranks."""
