"""Signal grids: CLs for every point of a patchset, and the contour of what is excluded."""
