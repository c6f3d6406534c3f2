"""Which fold an event belongs to. It depends on the event's key and on nothing else."""

import numpy as np


def fold_of(keys: np.ndarray, folds: int, salt: int = 0) -> np.ndarray:
    """Another `salt` gives an independent split."""
    import hepsift._core as kernels

    return kernels.fold_of(keys, folds, salt)
