"""Records the arithmetic of a Python function once, so that compiled code can replay it."""
