"""A Gaussian prior on a module's weights, which knows what data it has seen."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Literal

import torch
from torch import nn

from pacregistry.adapters.torch.examples import Examples, TorchData, certifying, read
from pacregistry.adapters.torch.leakage import Fit, LeakageTest
from pacregistry.adapters.torch.losses import Loss, bounded, zero_one
from pacregistry.adapters.torch.network import Network, sign_of_training
from pacregistry.adapters.torch.resemblance import InputSummary
from pacregistry.adapters.torch.risk import ModelRisk
from pacregistry.arguments import inputs
from pacregistry.errors import PacRegistryError
from pacregistry.pickling import public_in

_NAMES_SHOWN = 3


@public_in("pacregistry.adapters.torch")
class GaussianPrior:
    """Independent normal weights for each parameter of `module` that requires a gradient.

    The module is copied as it is now, and is always run in eval mode. So dropout is off, and batch-norm
    statistics, other buffers and frozen parameters never change. They are part of the prior, like its centre.

    Args:
        module: Any module that maps a batch of inputs to a tensor of outputs.
        std: The standard deviation, or one for each name in `module.named_parameters()`. It must be chosen
            without the certifying examples, or from a list that `choices` pays for.
        centre: "zero", or "module" for the module's present weights.
        trained_on: What data the module has seen: "nothing", "other data" that is independent of the
            certifying examples, or the examples themselves, which are then left out of every certificate.
            It is required if the prior takes any value from the module. Examples that only picked a
            checkpoint or a setting count too.
        batch_norm: Required if `trained_on` gives the examples and the module has learnt running statistics,
            which any call in train mode changes. "refit" computes them afresh from those examples. "keep"
            states that no certifying example went into them.

    Attributes:
        dimension: The number of random weights.
        network: The private copy of the module, as a function of one vector of weights.
        seen: A digest of each example that trained the prior, with its number of copies.
    """

    # What the checks against leakage need. A pickle from 0.2.0 has none of it.
    _inputs: InputSummary | None = None
    _fit: Fit | None = None
    _said_untrained = False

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
        self._std = _spread(std, self.network.parameters).to(weights.device)
        self.seen: Counter[bytes] = Counter()
        taken = [*self.network.fixed_names, *(self.network.parameters if centre == "module" else ())]
        if trained_on is None or isinstance(trained_on, str):
            if batch_norm == "refit":
                raise PacRegistryError("batch_norm='refit' needs the examples, as trained_on.")
            _require_no_examples(module, taken, trained_on)
            self._said_untrained = bool(taken) and trained_on == "nothing"
            return
        examples = read(trained_on, "trained_on")
        self.seen.update(examples.digests)
        if batch_norm == "refit":
            self.network.refit_norms(examples.inputs)
        elif batch_norm is None:
            _require_no_statistics(self.network)
        self._inputs = InputSummary.of(examples.inputs)
        self._fit = Fit.of(self.network, examples) if taken else None

    def _certifying(self, data: TorchData, allow_duplicates: bool) -> tuple[Examples, int]:
        """The examples of `data` that did not train the prior, and the number that did."""
        examples, left_out = certifying(data, self.seen, allow_duplicates)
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

    def count(self, data: TorchData, *, allow_duplicates: bool = False) -> int:
        """n for `objective`: the number of examples in `data` that did not train the prior.

        Args:
            data: A pair (inputs, targets), or a Dataset or DataLoader of such pairs.
            allow_duplicates: State that equal examples were drawn independently, and are not copies.
        """
        return len(self._certifying(data, allow_duplicates)[0])

    def risk_function(
        self,
        data: TorchData,
        *,
        loss: Loss = zero_one,
        max_loss: float | None = None,
        allow_duplicates: bool = False,
    ) -> ModelRisk:
        """The risk function for `measure_tail`, on the examples of `data` that did not train the prior.

        Args:
            data: A pair (inputs, targets), or a Dataset or DataLoader of such pairs. It is held in memory.
            loss: From outputs and targets to one loss for each example.
            max_loss: Where the loss is clipped. It is required for any loss but the two of this package.
            allow_duplicates: State that equal examples were drawn independently, and are not copies.
        """
        return risk_under(self.distribution, self, data, loss, max_loss, allow_duplicates)


def risk_under(
    weights: torch.distributions.Normal,
    prior: GaussianPrior,
    data: TorchData,
    loss: Loss,
    max_loss: float | None,
    allow_duplicates: bool,
) -> ModelRisk:
    """The risk function of any Gaussian on the prior's weights, on the examples that it has not seen."""
    examples, left_out = prior._certifying(data, allow_duplicates)
    risk = ModelRisk(prior.network, weights.loc, weights.scale, examples, left_out, loss, max_loss)
    test = LeakageTest(prior.network, examples, *bounded(loss, max_loss))
    if prior._fit:
        test.require_no_better_than(prior._fit)
    if prior._said_untrained:
        test.require_untrained()
    return risk


def _spread(std: float | Mapping[str, float], parameters: Mapping[str, torch.Tensor]) -> torch.Tensor:
    """One standard deviation for each weight."""
    by_name = std if isinstance(std, Mapping) else dict.fromkeys(parameters, std)
    if set(by_name) != set(parameters):
        raise PacRegistryError(
            f"std must name each random parameter and no other, and differs in: "
            f"{', '.join(sorted(map(str, set(by_name) ^ set(parameters))))}."
        )
    pieces = []
    for name, value in parameters.items():
        scale = inputs.single("std", inputs.checked("std", by_name[name], 0, math.inf, "()"))
        pieces.append(torch.full((value.numel(),), scale, dtype=torch.float64))
    return torch.cat(pieces)


def _require_no_statistics(network: Network) -> None:
    for name, layer in network.running_norms.items():
        if layer.running_mean.any():
            raise PacRegistryError(
                f"The layer {name!r} holds batch-norm statistics. Any call in train mode updates them, even "
                "one that only evaluates, so they may come from the certifying examples. Pass "
                "batch_norm='refit' to compute them from trained_on alone, or 'keep' if none went into them."
            )


def _require_no_examples(module: nn.Module, taken: list[str], claim: str | None) -> None:
    """A prior that leaves no example out must take nothing from the module, or be vouched for."""
    if claim not in (None, "nothing", "other data"):
        raise PacRegistryError(f"trained_on = {claim!r} must be 'nothing', 'other data' or the examples.")
    if not taken or claim == "other data":
        return
    if sign := sign_of_training(module, taken):
        raise PacRegistryError(
            f"The module has seen data: {sign}. A prior must not depend on the certifying examples. Pass "
            "those that it saw as trained_on, to leave them out, or trained_on='other data' if they are from "
            "elsewhere."
        )
    if claim is None:
        shown = ", ".join(taken[:_NAMES_SHOWN]) + (" and more" if len(taken) > _NAMES_SHOWN else "")
        raise PacRegistryError(
            f"The prior takes {shown} from the module, and cannot tell what data they came from. Pass "
            "trained_on: 'nothing', 'other data', or the examples, which are then left out."
        )
