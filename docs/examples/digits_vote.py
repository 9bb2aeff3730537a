"""Certify the majority vote of a forest on scikit-learn's digits, beside its test error.

No data is held back for the certificate: each tree is scored on the training rows outside its bag.
Bags of half the usual size leave each pair of trees enough out-of-bag rows in common.
"""

import math

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from pacregistry.adapters.sklearn import certify_ensemble

BOUNDS = ["vote-first-order", "vote-tandem", "vote-cctnd"]

if __name__ == "__main__":
    images, test_images, labels, test_labels = train_test_split(*load_digits(return_X_y=True), random_state=0)
    forest = RandomForestClassifier(60, max_samples=0.5, max_features=0.3, random_state=0).fit(images, labels)

    print(f"{'bound':<18}certificate  test error of its vote")
    for name in BOUNDS:
        # A union bound over the three choices lets us deploy whichever vote we like best.
        certificate = certify_ensemble(name, forest, images, labels, delta=0.05, choices=len(BOUNDS))
        error = 1 - certificate.classifier.score(test_images, test_labels)
        print(f"{name:<18}{math.ceil(1e3 * certificate.value) / 1e3:<13.3f}{error:.3f}")
