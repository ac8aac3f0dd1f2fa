"""`kernelrace check`: many small cases on every variant, with each failure shrunk."""
