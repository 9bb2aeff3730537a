"""A Gaussian prior on a module's weights, with the checks that it is independent of the certifying data."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Literal

import torch
from torch import nn

from pacregistry.adapters.torch.examples import Examples, TorchData, certifying_examples, read_examples
from pacregistry.adapters.torch.leakage import Fit, LeakageTest
from pacregistry.adapters.torch.losses import Loss, resolve_loss, zero_one
from pacregistry.adapters.torch.network import Network, evidence_of_training
from pacregistry.adapters.torch.resemblance import InputSummary
from pacregistry.adapters.torch.risk import ModelRisk
from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public_in

_NAMES_SHOWN = 3


@public_in("pacregistry.adapters.torch")
class GaussianPrior:
    """A prior with an independent normal distribution on each weight of `module` that requires a gradient.

    The module is copied as it is now, and is always run in eval mode. So dropout is off, and batch-norm
    statistics, other buffers and frozen parameters never change. They are part of the prior, like its centre.

    The prior must be independent of the certifying examples, which are those that a certificate is computed
    on. `trained_on` declares which data the module has seen.

    Args:
        module: Any module that maps a batch of inputs to a tensor of outputs.
        std: The standard deviation, or a mapping with one for each trainable parameter's name. Choose it
            without the certifying examples, or from a list whose length you pass to `certify` as `choices`.
        centre: The prior's mean: "zero", or "module" for the module's current weights.
        trained_on: What data the module has seen: "nothing", "other data" that is independent of the
            certifying examples, or the examples themselves, which are then left out of every certificate.
            It is required if the prior takes any value from the module. Include examples that were used only
            to select a checkpoint or a setting.
        batch_norm: Required if `trained_on` gives the examples and the module has learnt running statistics,
            which any call in train mode changes. "refit" computes them afresh from those examples. "keep"
            declares that no certifying example contributed to them.

    Attributes:
        dimension: The number of random weights.
        network: The private copy of the module, as a function of one vector of weights.
        seen: A hash of each example that trained the prior, with the number of times that it occurs.
    """

    # The state of the leakage checks. These defaults serve pickles from 0.2.0, which have none.
    _inputs: InputSummary | None = None
    _fit: Fit | None = None
    _said_untrained = _refitted = False

    def __init__(
        self,
        module: nn.Module,
        std: float | Mapping[str, float],
        *,
        centre: Literal["zero", "module"] = "zero",
        trained_on: TorchData | Literal["nothing", "other data"] | None = None,
        batch_norm: Literal["refit", "keep"] | None = None,
    ) -> None:
        if centre not in ("zero", "module"):
            raise PacRegistryError(f"centre = {centre!r} must be 'zero' or 'module'.")
        if batch_norm not in (None, "refit", "keep"):
            raise PacRegistryError(f"batch_norm = {batch_norm!r} must be 'refit' or 'keep'.")
        self.network = Network(module, has_source=trained_on is not None)
        weights = self.network.weights.double()
        self.dimension = len(weights)
        self._mean = weights if centre == "module" else torch.zeros_like(weights)
        self._std = _std_vector(std, self.network.parameters).to(weights.device)
        self.seen: Counter[bytes] = Counter()
        # The names of the module's tensors whose values become part of the prior.
        inherited = [*self.network.fixed_names, *(self.network.parameters if centre == "module" else ())]
        if trained_on is None or isinstance(trained_on, str):
            if batch_norm == "refit":
                raise PacRegistryError("batch_norm='refit' needs the examples, as trained_on.")
            _require_declared_origin(module, inherited, trained_on)
            self._said_untrained = bool(inherited) and trained_on == "nothing"
        else:
            self._record_training(read_examples(trained_on, "trained_on"), batch_norm, bool(inherited))

    def _record_training(self, examples: Examples, batch_norm: str | None, inherits_values: bool) -> None:
        self.seen.update(examples.digests)
        if batch_norm == "refit":
            self.network.refit_norms(examples.inputs)
            self._refitted = bool(self.network.running_norms)
        for name, layer in self.network.running_norms.items():
            if batch_norm is None and layer.running_mean.any():
                raise PacRegistryError(
                    f"The layer {name!r} holds batch-norm statistics. Any call in train mode updates them, "
                    "even one that only evaluates, so they may come from the certifying examples. Pass "
                    "batch_norm='refit' to compute them from trained_on alone, or 'keep' if none contributed."
                )
        self._inputs = InputSummary.of(examples.inputs)
        self._fit = Fit.of(self.network, examples) if inherits_values else None

    def _certifying_examples(self, data: TorchData, allow_duplicates: bool) -> tuple[Examples, int]:
        """The examples of `data` that did not train the prior, and the number that did."""
        examples, left_out = certifying_examples(data, self.seen, allow_duplicates)
        if self.seen and not left_out:
            if self._inputs is None:
                raise PacRegistryError(
                    "No example that trained the prior is in data, and a prior from an earlier release "
                    "cannot tell whether data holds them in another form. Pass the whole dataset as data."
                )
            self._inputs.require_absent_from(examples.inputs)
        return examples, left_out

    @property
    def distribution(self) -> torch.distributions.Normal:
        """The prior on the vector of weights. It is a copy, so training cannot move the prior."""
        return torch.distributions.Normal(self._mean.clone(), self._std.clone(), validate_args=False)

    @property
    def _is_trained(self) -> bool:
        """Whether the prior is centred on a network that has seen data, though none that certifies it."""
        return bool(self._mean.any()) and not self._said_untrained

    def model(self) -> nn.Module:
        """The prior's own network: a new module in eval mode, with the prior's mean and its statistics."""
        return self.network.module(self._mean)

    def count(self, data: TorchData, *, allow_duplicates: bool = False) -> int:
        """The number of examples in `data` that did not train the prior, which is the n for `objective`.

        Args:
            data: A pair (inputs, targets), or a Dataset or DataLoader of such pairs.
            allow_duplicates: Declare that equal examples were drawn independently, and are not copies.
        """
        return len(self._certifying_examples(data, allow_duplicates)[0])

    def risk_function(
        self,
        data: TorchData,
        *,
        loss: Loss = zero_one,
        max_loss: float | None = None,
        allow_duplicates: bool = False,
    ) -> ModelRisk:
        """The empirical risk for `measure_tail`, on the examples in `data` that did not train the prior.

        Args:
            data: A pair (inputs, targets), or a Dataset or DataLoader of such pairs. It is held in memory.
            loss: A function from a batch's outputs and targets to one loss for each example.
            max_loss: The value at which the loss is clipped. It is required unless the loss is `zero_one` or
                `bounded_cross_entropy`.
            allow_duplicates: Declare that equal examples were drawn independently, and are not copies.
        """
        return certifying_risk(self.distribution, self, data, loss, max_loss, allow_duplicates)


def certifying_risk(
    weights: torch.distributions.Normal,
    prior: GaussianPrior,
    data: TorchData,
    loss: Loss,
    max_loss: float | None,
    allow_duplicates: bool,
) -> ModelRisk:
    """The risk function for any Gaussian `weights`, on the certifying examples, after the leakage tests."""
    examples, left_out = prior._certifying_examples(data, allow_duplicates)
    risk = ModelRisk(prior.network, weights.loc, weights.scale, examples, left_out, loss, max_loss)
    test = LeakageTest(prior.network, examples, *resolve_loss(loss, max_loss))
    if prior._fit:
        test.require_no_better_than_on_training(prior._fit)
    if prior._said_untrained:
        test.require_untrained()
    return risk


def _std_vector(std: float | Mapping[str, float], parameters: Mapping[str, torch.Tensor]) -> torch.Tensor:
    """One standard deviation for each weight."""
    by_name = std if isinstance(std, Mapping) else dict.fromkeys(parameters, std)
    if set(by_name) != set(parameters):
        raise PacRegistryError(
            f"std must name each random parameter and no other, and differs in: "
            f"{', '.join(sorted(map(str, set(by_name) ^ set(parameters))))}."
        )
    pieces = []
    for name, value in parameters.items():
        scale = inputs.scalar("std", inputs.in_range("std", by_name[name], 0, math.inf, "()"))
        pieces.append(torch.full((value.numel(),), scale, dtype=torch.float64))
    return torch.cat(pieces)


def _require_declared_origin(module: nn.Module, inherited: list[str], claim: str | None) -> None:
    """Without training examples to leave out, values taken from the module need a credible `claim`."""
    if claim not in (None, "nothing", "other data"):
        raise PacRegistryError(f"trained_on = {claim!r} must be 'nothing', 'other data' or the examples.")
    if not inherited or claim == "other data":
        return
    if evidence := evidence_of_training(module, inherited):
        raise PacRegistryError(
            f"The module has seen data: {evidence}. A prior must not depend on the certifying examples. "
            "Pass those that it saw as trained_on, to leave them out, or trained_on='other data' if they "
            "are from elsewhere."
        )
    if claim is None:
        shown = ", ".join(inherited[:_NAMES_SHOWN]) + (" and more" if len(inherited) > _NAMES_SHOWN else "")
        raise PacRegistryError(
            f"The prior takes {shown} from the module, and cannot tell what data they came from. Pass "
            "trained_on: 'nothing', 'other data', or the examples, which are then left out."
        )
