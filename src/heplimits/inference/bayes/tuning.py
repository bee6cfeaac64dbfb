"""Learning from the warm-up what the curvature at a mode does not show."""

import numpy as np

from heplimits.arrays import Floats
from heplimits.inference.bayes import bridge
from heplimits.inference.bayes.bridge import LOWER, UPPER
from heplimits.inference.bayes.hamiltonian import Metric, Target


def better_metric(metric: Metric, positions: Floats, forces: Floats) -> Metric:
    """Correct each covariance by the draws, which are given as draws x nodes x chains x parameters.

    The correction ``S`` solves ``S cov(forces) S = cov(positions)``. For a Gaussian the noise of
    the two covariances cancels, so that few draws are needed however many the parameters.
    """
    roots = []
    for run, root in zip(metric.runs, metric.roots, strict=True):
        whitened = np.asarray(np.linalg.solve(root, _centred(positions[:, run]).T).T, float)
        roots.append(_corrected(root, whitened, _tamed(_centred(forces[:, run]))))
    return Metric(metric.runs, tuple(roots))


def better_shears(target: Target, metric: Metric, shears: Floats, positions: Floats) -> Floats:
    """For each pair of nodes, the best of several shears.

    The modes drift otherwise than the bulk does, and may leap between wells. A good shear leaves
    the mean force unchanged, which suggests a Newton step from each candidate.
    """
    draws = np.concatenate(positions[::-2][:2], axis=1)
    logs, gradient = target.with_gradient(draws)

    def tried(shear: Floats) -> tuple[Floats, Floats]:
        up, up_gradient = target.with_gradient(draws[LOWER] + shear[:, None], UPPER)
        down, down_gradient = target.with_gradient(draws[UPPER] - shear[:, None], LOWER)
        gains = np.maximum([up - logs[LOWER], down - logs[UPPER]], -1e6)
        changes = np.zeros((len(draws), 2 * draws.shape[1], draws.shape[2]))
        changes[LOWER] = np.hstack([up_gradient - gradient[LOWER], gradient[UPPER] - down_gradient])
        mean_force = _tamed(metric.forces(changes)).mean(axis=1, keepdims=True)
        step = metric.displacements(mean_force)[LOWER, 0]
        return bridge.solve(gains[None]).overlaps, shear + step

    (overlaps, stepped), (unsheared, stepped_from_none) = tried(shears), tried(0 * shears)
    candidates = np.array([shears, 0 * shears, stepped, stepped_from_none])
    scores = [overlaps, unsheared, tried(stepped)[0], tried(stepped_from_none)[0]]
    return np.asarray(candidates[np.argmax(scores, axis=0), np.arange(len(shears))])


def _centred(vectors: Floats) -> Floats:
    """Rows of vectors, less the mean of their node."""
    centred: Floats = vectors - vectors.mean(axis=(0, 2), keepdims=True)
    return centred.reshape(-1, vectors.shape[-1])


def _tamed(vectors: Floats) -> Floats:
    """Shorten the few vectors, as from the foot of a steep wall, that would outweigh the rest."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-300
    return np.asarray(vectors * np.minimum(3 * np.median(lengths, -2, keepdims=True) / lengths, 1))


def _corrected(root: Floats, positions: Floats, forces: Floats) -> Floats:
    count, size = positions.shape
    # The correction lies in the span of the draws, which may be much the smaller space.
    basis = np.linalg.qr(np.vstack([positions, forces]).T)[0] if size > 2 * count else np.eye(size)
    damping = (0.02 + size / count) * np.eye(basis.shape[1])
    spread, stiffness = (
        (part := vectors @ basis).T @ part / count + damping for vectors in (positions, forces)
    )
    factor = np.linalg.cholesky(spread)
    values, vectors = np.linalg.eigh(factor.T @ stiffness @ factor)
    correction = factor @ vectors * values**-0.25 - np.eye(len(values))
    return np.asarray(root + root @ basis @ correction @ basis.T)
