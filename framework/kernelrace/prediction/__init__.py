"""Predicting the time of a cell from the features that its workload declares."""
