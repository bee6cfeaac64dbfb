"""The figures of the gallery. Each module has FIGURES, from a name to a function that draws it."""
