"""Ways to show results. Each is a function of the results and a text stream."""
