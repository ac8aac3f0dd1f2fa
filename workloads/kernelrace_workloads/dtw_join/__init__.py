"""The DTW subsequence join: every query cut from one series against every window of another."""
