"""Time heplimits beside each installed peer, on one core, and check that the answers agree.

Prints a Markdown table. The exit status is 1 if heplimits fails a job or a peer's answer differs.
"""

import argparse
import importlib
import os
import pkgutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

# These take effect only if set before the numerical libraries load.
for library in ("OMP", "OPENBLAS", "MKL", "RAYON"):
    os.environ[f"{library}_NUM_THREADS"] = "1"

import benchmarks  # noqa: E402
from benchmarks import generate, harness, table  # noqa: E402


def find_jobs() -> dict[str, harness.Job]:
    """The ``JOBS`` of every module in the ``benchmarks`` folder."""
    jobs = {}
    for module in pkgutil.iter_modules(benchmarks.__path__):
        jobs.update(getattr(importlib.import_module(f"benchmarks.{module.name}"), "JOBS", {}))
    return jobs


def parse_arguments(jobs: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("workspaces", nargs="*", type=Path, help="JSON workspaces (default: generated ones)")
    add("--only", action="append", choices=jobs, metavar="JOB", help=f"of: {', '.join(jobs)}")
    add("--skip-peer", action="append", default=[], metavar="NAME", help="leave this peer out")
    add("--cap", type=float, default=60.0, metavar="SECONDS", help="for one call (default: 60)")
    add("--root-python", type=Path, metavar="PATH", help="a Python that has ROOT, to time RooFit")
    add("--cpu-time", action="store_true", help="use CPU time, which suits a busy machine")
    arguments = parser.parse_args()
    for path in arguments.workspaces:
        if not path.is_file():
            parser.error(f"there is no file {path}")
    return arguments


def main() -> int:
    jobs = find_jobs()
    arguments = parse_arguments(list(jobs))
    passed = True
    with TemporaryDirectory() as folder:
        options = harness.Options(
            workspaces=arguments.workspaces or generate.write_defaults(Path(folder)),
            scratch=Path(folder),
            cap=arguments.cap,
            root_python=arguments.root_python,
            cpu_time=arguments.cpu_time,
            skipped_peers=arguments.skip_peer,
        )
        print(table.HEADER, flush=True)
        for name in arguments.only or jobs:
            for comparison in jobs[name](options):
                outcome = harness.compare(comparison, options)
                print(*table.rows(name, outcome), sep="\n", flush=True)
                passed &= outcome.passed
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
