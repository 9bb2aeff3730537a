"""The adapters' objects that are pinned, and what each must still give once it is unpickled.

They have a pickle for each library, so that the other pickles open without torch and scikit-learn.
"""

import numpy as np

# Two features and a class for 120 examples. Residues spread them, with no generator to pin.
STEPS = np.arange(120)
X = np.stack([STEPS * 7 % 121 / 60 - 1, STEPS * 11 % 127 / 63 - 1], axis=1)
Y = (X[:, 0] + X[:, 1] / 2 > 0).astype(int)
# Optimal weights and float32 layers are less exact than a certificate from given numbers.
ACCURACY = 1e-6


def torch_objects():
    import torch

    from pacregistry.adapters.torch import GaussianPosterior, GaussianPrior

    layer = torch.nn.Linear(2, 2)
    layer.load_state_dict({"weight": torch.tensor([[-1.0, -0.4], [1.0, 0.4]]), "bias": torch.zeros(2)})
    prior = GaussianPrior(layer, 0.1, centre="module", trained_on=(X[:40], Y[:40]))
    posterior = GaussianPosterior(prior)
    return {
        "prior": prior,
        "posterior": posterior,
        "risk": prior.risk_function((X, Y)),
        "certificate": posterior.certify("maurer", (X, Y), delta=0.04, mc_delta=0.01, draws=200),
    }


def torch_uses(objects):
    stored = objects["certificate"]
    again = objects["posterior"].certify("maurer", (X, Y), delta=0.04, mc_delta=0.01, draws=200)
    return {
        "count": objects["prior"].count((X, Y)),
        "risks": objects["risk"](np.array([[0.0] * 6, [3.0, -3.0] * 3])).tolist(),
        "stored": [stored.value, stored.sampled_risk, stored.draws, stored.left_out, stored.confidence],
        "meaning": stored.meaning,
        "again": again.value,
    }


def sklearn_objects():
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.ensemble import BaggingClassifier

    from pacregistry.adapters.sklearn import certify_ensemble

    # Unlike a tree, this estimator pickles as plain arrays, which other versions of scikit-learn read.
    ensemble = BaggingClassifier(LinearDiscriminantAnalysis(), 5, max_samples=0.3, random_state=0).fit(X, Y)
    return {"certificate": certify_ensemble("vote-first-order", ensemble, X, Y, delta=0.05)}


def sklearn_uses(objects):
    stored = objects["certificate"]
    return {
        "stored": [stored.value, stored.examples, stored.confidence, *stored.weights.tolist()],
        "meaning": stored.meaning,
        "predicted": stored.classifier.predict(X[:20]).tolist(),
        "votes": stored.classifier.votes(X[:4] + 0.01).tolist(),
    }


BUILDERS = {"torch": torch_objects, "sklearn": sklearn_objects}
USES = {"torch": torch_uses, "sklearn": sklearn_uses}
