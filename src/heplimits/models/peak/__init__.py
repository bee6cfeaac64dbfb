"""Peaks on a smooth background, fitted to a histogram or to events."""
