"""LIME's samples, and its regression against scikit-learn's on the same ones."""

import math
import subprocess

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics.pairwise import cosine_distances

from tests.support.paths import BUILD

TOOL = BUILD / "tests" / "bin" / "lime_tool"


def run_lime(units, samples, seed=0):
    """The masks, their probabilities and the importances."""
    command = [TOOL, str(units), str(samples), str(seed)]
    output = subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    *rows, importances = output.splitlines()
    table = np.loadtxt(rows)
    return table[:, :-1], table[:, -1], np.array(importances.split(), float)


def choose_features(masks, values, weights, count):
    if count > 6:
        coefficients = Ridge(alpha=0.01).fit(masks, values, weights).coef_
        return np.argsort(-np.abs(coefficients))[:count]

    def r_squared(features):
        columns = masks[:, features]
        return LinearRegression().fit(columns, values, weights).score(columns, values, weights)

    chosen = []
    for _ in range(count):
        others = [feature for feature in range(masks.shape[1]) if feature not in chosen]
        chosen.append(max(others, key=lambda feature: r_squared([*chosen, feature])))
    return chosen


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("units", "samples"),
    [(1, 20), (5, 76), (12, 76), (12, 996), (13, 996), (40, 300), (512, 996)]
    + [(120, 76), (300, 300), (300, 301), (1500, 280), (8000, 96)],
)
def test_importances_equal_scikit_learns(units, samples, seed):
    masks, values, importances = run_lime(units, samples, seed)
    distances = 100 * cosine_distances(masks, np.ones((1, units))).ravel()
    weights = np.sqrt(np.exp(-(distances**2) / 25**2))
    chosen = choose_features(masks, values, weights, math.ceil(units / 2))
    expected = np.zeros(units)
    expected[chosen] = Ridge(alpha=1).fit(masks[:, chosen], values, weights).coef_

    np.testing.assert_allclose(importances, expected, rtol=0, atol=1e-10)


def test_after_the_whole_input_samples_remove_a_uniform_number_of_uniform_units():
    masks, _, _ = run_lime(units=10, samples=5001)
    assert len(masks) == 5001
    assert masks[0].all()

    # Within four standard deviations.
    kept = np.bincount(masks[1:].sum(axis=1).astype(int))
    np.testing.assert_allclose(kept, [500] * 10, atol=85)
    np.testing.assert_allclose(masks[1:].mean(axis=0), 0.45, atol=0.028)
