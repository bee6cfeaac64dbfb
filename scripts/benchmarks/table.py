"""The benchmark's outcomes as rows of a Markdown table."""

from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Failure, Outcome, Timing

HEADER = (
    "| Job | Input | heplimits | Peer | Peer's time | Ratio | Answers |\n"
    "|---|---|--:|---|--:|--:|---|"
)


def rows(job: str, outcome: Outcome) -> Iterator[str]:
    """A row for each peer, or one row if there is none."""
    start = [job, outcome.comparison.case, _cost(outcome.ours)]
    for peer, theirs in outcome.peers.items():
        ratio = _ratio(outcome.ours, theirs)
        yield _row([*start, peer, _cost(theirs), ratio, _verdict(outcome, peer)])
    if not outcome.peers:
        yield _row([*start, "", "", "", ""])


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def _figures(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _cost(result: Timing | Failure) -> str:
    if isinstance(result, Failure):
        return f"> {result.seconds:g} s" if result.seconds else f"failed ({result.reason:.80})"
    seconds = result.seconds
    text = f"{_figures(seconds)} s" if seconds >= 1 else f"{_figures(1e3 * seconds)} ms"
    return f"{text}, {result.megabytes:.0f} MB" if result.megabytes else text


def _ratio(ours: Timing | Failure, theirs: Timing | Failure) -> str:
    if isinstance(ours, Failure) or not ours.seconds or theirs.seconds is None:
        return ""
    bound = "> " if isinstance(theirs, Failure) else ""
    return f"{bound}{_figures(theirs.seconds / ours.seconds)}x"


def _verdict(outcome: Outcome, peer: str) -> str:
    agrees = outcome.agrees(peer)
    if agrees is None:
        return ""
    if agrees:
        return "agree"
    ours, theirs = (np.ravel(one.answer) for one in (outcome.ours, outcome.peers[peer]))
    if ours.shape != theirs.shape:
        return f"DIFFER: {len(ours)} numbers against {len(theirs)}"
    allowed = outcome.comparison.atol + outcome.comparison.rtol * np.abs(theirs)
    worst = np.argmax(np.abs(ours - theirs) / np.maximum(allowed, 1e-300))
    return f"DIFFER: {ours[worst]:.7g} against {theirs[worst]:.7g}"
