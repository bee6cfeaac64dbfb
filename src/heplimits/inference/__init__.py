"""Fits, tests, limits and intervals, on any model."""
