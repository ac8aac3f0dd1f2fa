"""Tables, figures and a methods paragraph from results, and the formats that write them."""

from kernelrace_reports.document import Document

__all__ = ["Document"]
