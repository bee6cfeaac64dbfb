"""The distribution of a test statistic, by toys or by an exact sum, and the choice between them."""
