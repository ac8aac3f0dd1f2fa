"""CUDA and OpenCL, which run one kernel source through one piece of launch code."""
