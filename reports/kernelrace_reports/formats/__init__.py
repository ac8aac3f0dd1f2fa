"""The report plugins. Each is a function of a `kernelrace.Report` and a text stream."""
