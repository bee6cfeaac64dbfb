"""What ``poisson``, ``gaussian`` and ``distribution`` share. It needs only numpy."""
