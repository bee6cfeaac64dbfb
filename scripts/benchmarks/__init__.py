"""The jobs of ``benchmark.py``.

A module adds jobs by defining ``JOBS``, which maps each job's name to a function that takes
``harness.Options`` and yields ``harness.Comparison`` objects. Import peers, and do any costly
set-up, in a contender's ``prepare``: it runs untimed, in a process of its own.
"""
