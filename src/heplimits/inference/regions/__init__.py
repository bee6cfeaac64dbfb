"""Regions in the plane of two parameters."""
