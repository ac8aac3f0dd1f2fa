"""The places where workloads run, and the helpers that their implementations use."""
