"""Running long jobs: cores and clusters, seeds, progress and checkpoints."""
