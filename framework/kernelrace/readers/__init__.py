"""Reading the files that any workload may be given."""
