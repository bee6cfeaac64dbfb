"""Results in the forms that get published: a page, LaTeX, CSV and HEPData. Nothing here fits."""
