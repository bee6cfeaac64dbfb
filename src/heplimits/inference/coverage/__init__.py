"""How often a method's intervals hold the true value, from pseudo-experiments."""
