"""Credible limits, intervals and regions, with the nuisance parameters integrated out."""
