"""Development tasks. ``nox`` runs the quick ones, and ``nox -l`` lists them all."""

import nox

nox.needs_version = ">=2025.2"
nox.options.default_venv_backend = "uv|virtualenv"

PEERS = ["cabinetry", "jax", "nextstat", "numba-stats"]


@nox.session
def lint(session: nox.Session) -> None:
    """Check style and formatting."""
    session.install("ruff")
    session.run("ruff", "check", ".")
    session.run("ruff", "format", "--check", ".")


@nox.session
def types(session: nox.Session) -> None:
    """Check the source's types, strictly."""
    session.install("-e", ".[dev]")
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    """Run the quick tests against the built package, with the newest dependencies."""
    session.install(".[test]")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session(python="3.11", venv_backend="uv", default=False)
def lowest(session: nox.Session) -> None:
    """Run the quick tests with the lowest supported versions of Python and each dependency."""
    session.install("--resolution=lowest-direct", ".[test]")
    session.run("pytest", "-n", "auto", *session.posargs)


@nox.session(default=False)
def validation(session: nox.Session) -> None:
    """Run the slow checks against other tools, long toy runs and published likelihoods."""
    session.install(".[test]", "cabinetry", "emcee", "jax")
    session.run("pytest", "-n", "auto", "-m", "validation", *session.posargs)


@nox.session(default=False)
def docs(session: nox.Session) -> None:
    """Rewrite the reference pages and the gallery, then run the manual's examples."""
    session.install("-e", ".[test]")
    session.run("python", "scripts/reference.py")
    session.run("python", "scripts/gallery.py")
    session.run("pytest", "tests/test_docs.py")


@nox.session(default=False)
def benchmark(session: nox.Session) -> None:
    """Time heplimits beside its peers. Arguments after ``--`` go to the script."""
    session.install(".[test]", *PEERS)
    session.run("python", "scripts/benchmark.py", *session.posargs)
