import numpy as np
from hypothesis import given, settings, strategies as st
from scipy.spatial import KDTree
from scipy.spatial.distance import pdist, squareform

from graphstore.explorer import tsne


def test_layout_separates_clusters_that_pca_cannot():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(20), 20)
    matrix = np.eye(20)[groups] + rng.normal(scale=0.1, size=(400, 20))
    # Lengths must not matter.
    matrix = np.float32(matrix * rng.uniform(0.1, 10, size=(400, 1)))

    def compute_purity(points):
        return np.mean(groups[KDTree(points).query(points, 6)[1][:, 1:]] == groups[:, None])

    assert compute_purity(tsne.compute_layout(matrix)) > 0.98
    assert compute_purity(tsne._initialize_points(tsne.normalize_rows(matrix))) < 0.7


def test_forces_equal_gradient_of_kl_divergence(monkeypatch):
    monkeypatch.setattr(tsne, "_CHUNK_CELLS", 100)
    rng = np.random.default_rng(1)
    affinities = tsne._compute_affinities(tsne.normalize_rows(np.float32(rng.normal(size=(30, 5)))))
    points, direction = rng.normal(size=(2, 30, 2))

    def compute_divergence(positions):
        kernel = squareform(1 / (1 + pdist(positions, "sqeuclidean")))
        return -affinities.data @ np.log(kernel[affinities.coords] / kernel.sum())

    slope = (
        compute_divergence(points + 1e-5 * direction)
        - compute_divergence(points - 1e-5 * direction)
    ) / 2e-5
    points = np.float32(points)
    force = tsne._compute_attraction(points, affinities) - tsne._compute_repulsion(points)
    np.testing.assert_allclose(4 * np.vdot(force, direction), slope, rtol=1e-3)


@settings(max_examples=15)
@given(size=st.integers(1, 12), dimensions=st.integers(1, 3), seed=st.integers(0, 9))
def test_layout_of_duplicate_and_zero_rows_is_bounded_and_deterministic(size, dimensions, seed):
    matrix = np.float32(np.random.default_rng(seed).integers(-1, 2, size=(size, dimensions)))
    points = tsne.compute_layout(matrix)
    assert points.shape == (size, 2)
    assert (np.abs(points) <= 1).all()
    np.testing.assert_array_equal(points, tsne.compute_layout(matrix))
