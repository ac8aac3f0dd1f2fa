"""The workloads that ship with kernelrace. One folder holds all of each."""
