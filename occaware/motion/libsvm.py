"""scikit-learn's private libsvm binding. `SVC` spends most of a small fit on checking its input."""

import numpy as np
from sklearn.svm import _libsvm

from occaware.core.arrays import Array

_libsvm.set_verbosity_wrap(0)


def fit_predict(train_kernel: Array, labels: Array, test_kernel: Array) -> Array:
    """As `SVC(kernel="precomputed")` on float labels 0 and 1; returns booleans."""
    support, _, _, coefficients, intercept, *_ = _libsvm.fit(
        train_kernel, labels, kernel="precomputed", cache_size=8.0
    )
    return np.asarray(test_kernel[:, support] @ coefficients[0] + intercept[0] <= 0)
