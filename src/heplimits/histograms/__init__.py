"""One-dimensional histograms: the record that fits and plots use, and the ways to get one."""
