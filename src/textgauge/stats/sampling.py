"""pass@k and pass^k: unbiased estimates from `samples` tries at a task, of which `passes` passed."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def all_pass_at_k(samples: ArrayLike, passes: ArrayLike, k: int) -> NDArray[np.float64]:
    """The chance that k of the samples, drawn without replacement, all pass: C(passes, k) / C(samples, k).

    >>> all_pass_at_k([4, 4], [3, 1], 2).tolist()
    [0.5, 0.0]
    """
    n, c = np.broadcast_arrays(np.asarray(samples, dtype=np.float64), np.asarray(passes, dtype=np.float64))
    if np.any(n < k):
        raise ValueError(f"a task has fewer than {k} samples")
    chance = np.ones(n.shape)
    for drawn in range(k):
        chance *= np.maximum(c - drawn, 0) / (n - drawn)
    return chance


def pass_at_k(samples: ArrayLike, passes: ArrayLike, k: int) -> NDArray[np.float64]:
    """The chance that at least one of k of the samples passes.

    >>> pass_at_k([4, 4], [3, 1], 2).tolist()
    [1.0, 0.5]
    """
    return 1 - all_pass_at_k(samples, np.subtract(samples, passes), k)
