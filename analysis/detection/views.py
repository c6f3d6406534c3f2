"""Low-dimensional views of one pseudo-experiment, for the report."""

import numpy as np

from hepsift.analysis.detection.experiments import Experiment
from hepsift.analysis.detection.forests import Scores
from hepsift.analysis.detection.refits import logit_output
from hepsift.analysis.detection.subspace import MOST_FEATURES, Directions

KAPPAS = (0.25, 0.5, 1, 2, 3)
SHOWN_EVENTS = 1500


def views_of(
    experiment: Experiment, scores: Scores, points: int, seed: int
) -> dict[str, np.ndarray]:
    """Each row is one of the experimental test events."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import StandardScaler

    split = experiment.split
    scaled = StandardScaler().fit(split.train_background).transform
    shown = scaled(split.test_experimental[:SHOWN_EVENTS])
    views = {
        "is_signal": experiment.is_signal[len(split.train_experimental) :],
        "train_background": split.train_background,
        "train_experimental": split.train_experimental,
        "test_experimental": split.test_experimental,
        "score": scores.experimental,
    }
    if shown.shape[1] > 1:
        views["pca"] = (
            PCA(2, svd_solver="full").fit(scaled(split.train_background)).transform(shown)
        )
        for name, other in (
            ("tsne_experimental", split.train_experimental),
            ("tsne_signal", experiment.simulated_signal),
        ):
            # t-SNE cannot place new points, so the test events are embedded with the training ones.
            trained = (
                scaled(rows[: SHOWN_EVENTS // 2]) for rows in (split.train_background, other)
            )
            views[name] = TSNE(random_state=seed).fit_transform(np.concatenate([shown, *trained]))[
                : len(shown)
            ]
    if shown.shape[1] <= MOST_FEATURES:
        means = [
            Directions.of(split.tested, logit_output(scores), kappa, points).mean
            for kappa in KAPPAS
        ]
        lengths = np.linalg.norm(means, axis=1).clip(min=1e-300)
        views["projections"] = scaled(split.test_experimental) @ np.transpose(means) / lengths
    return views
