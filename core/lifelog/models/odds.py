"""The networks speak in log odds, and the API in probabilities."""

import numpy as np
from numpy.typing import NDArray


def probability(log_odds: NDArray[np.float32]) -> NDArray[np.float32]:
    chances: NDArray[np.float32] = 1 / (1 + np.exp(-log_odds.clip(min=-80)))
    return chances
