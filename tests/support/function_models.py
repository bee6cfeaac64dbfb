"""Models from Python functions whose regions and coverage are known."""

import heplimits as hl

POSITIVE = {"a": (0, None), "b": (0, None)}


def measured(function, observed, **options):
    """Measurements with unit Gaussian errors of a function of ``a`` and ``b``."""
    return hl.function_model(function, observed, errors=1.0, initial={"a": 1, "b": 1}, **options)


def corner():
    """Two means that cannot be negative, measured as -1 and 0.5."""
    return measured(lambda a, b: [a, b], [-1, 0.5], bounds=POSITIVE)


def two_counts():
    """Counts of 0 and 3, over backgrounds of 1 and 0.5."""
    return hl.function_model(
        lambda a, b: [a + 1, b + 0.5], [0, 3], initial={"a": 1, "b": 1}, bounds=POSITIVE
    )


def branching_fraction(b, sigma_b=0.0, f=1.0, sigma_f=0.0):
    """A count of mean ``f B + b``, with Gaussian measurements of b and f. B may be negative."""
    constraints = {"b": (b, sigma_b), "f": (f, sigma_f)}
    return hl.function_model(
        lambda B, b, f: f * B + b, round(b), initial={"B": 1}, constraints=constraints
    )
