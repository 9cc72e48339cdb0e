"""One SVM on all the regions that an occlusion leaves visible: the plain rival of the paper's model."""

import numpy as np
from sklearn.svm import SVC

from occaware.core.arrays import Array
from occaware.core.facs import EXPRESSIONS
from occaware.core.regions import REGION_COUNT
from occaware.data.occlusion.regions import HIDDEN_REGIONS
from occaware.motion.fusion import Classifier, StoredSVM, fit_detectors, of_regions


class PlainSVM(Classifier):
    """Its detectors read the same regions. They give probabilities, and have no say in the class."""

    @classmethod
    def fit(cls, features: Array, labels: Array, occlusion: str, rng: np.random.Generator) -> PlainSVM:
        weights = np.ones((len(EXPRESSIONS), REGION_COUNT))
        weights[:, HIDDEN_REGIONS[occlusion]] = 0
        detectors = fit_detectors(features, labels, np.arange(len(labels)), weights, REGION_COUNT, rng)
        visible = of_regions(features, detectors[0].regions)
        return cls(detectors, StoredSVM.of(SVC().fit(visible, labels), visible))

    def predict(self, features: Array) -> Array:
        return self.svm.predict(of_regions(features, self.detectors[0].regions))
