"""Names which show that a row or a column does not belong to a matrix of predictors by examples."""

import re

from pacregistry.boundary.labels import Index
from pacregistry.errors import PacRegistryError

LABELS = re.compile(r"(true[ _]?)?(labels?|y|targets?|class)|y[ _]?true|(ground[ _]?)?truth", re.IGNORECASE)
"""The name of the true classes."""
LOSSES = re.compile("loss(es)?(_matrix)?", re.IGNORECASE)
"""The name of a whole matrix of losses."""
PREDICTOR = "predictor|model|tree|voter|classifier|estimator"
"""What people call one."""

_PARTS = "(train|training|test|val|valid|validation|holdout|heldout|oob|bag|inbag)"
_ABOUT_EXAMPLES = re.compile(
    rf"{LABELS.pattern}|(is|in)?{_PARTS}(mask|flag|set|split|idx|index|indices|ids)?|(is)?correct"
    r"|(cv|k)?folds?|splits?|subset|partition|groups?|mask|sampleweights?|epoch|step|seed"
    r"|prior(mask|idx|indices)"
)
_ABOUT_PREDICTORS = re.compile("(log)?(prior|posterior)(weights?)?|weights?|rho|risk|mean|total")
_NUMBERED_PREDICTOR = re.compile(rf"({PREDICTOR})[ _]?\d+", re.IGNORECASE)


def _letters(name: object) -> str:
    return re.sub(r"[\W_]", "", name.lower()) if isinstance(name, str) else ""


def is_about_examples(name: object) -> bool:
    """Whether the name is that of the labels, or of something that sorts the examples, such as a fold."""
    return bool(_ABOUT_EXAMPLES.fullmatch(_letters(name)))


def sorts_examples(name: str) -> bool:
    """The same, but not the labels, which may stand beside a matrix unread."""
    return is_about_examples(name) and not LABELS.fullmatch(name)


def is_numbered_predictor(name: object) -> bool:
    return isinstance(name, str) and bool(_NUMBERED_PREDICTOR.fullmatch(name))


def require_plain_matrix(matrix: str, axes: tuple[Index, ...]) -> None:
    """Refuse a DataFrame that holds more than the matrix, or that lies the other way."""
    if len(axes) != 2:
        return
    rows, columns = (axis.tolist() for axis in axes)
    as_it_is = f"If it is right as it is, pass {matrix}.to_numpy()."
    for names, role in ((rows, "a predictor"), (columns, "an example")):
        for name in names:
            letters = _letters(name)
            if _ABOUT_EXAMPLES.fullmatch(letters) or _ABOUT_PREDICTORS.fullmatch(letters):
                raise PacRegistryError(
                    f"{name!r} in {matrix} would be read as {role}, which could make the result too low. "
                    f"Drop it. {as_it_is}"
                )
    if all(map(is_numbered_predictor, columns)):
        raise PacRegistryError(
            f"The columns of {matrix} are named like predictors, but each would be read as an example. Pass "
            f"{matrix}.T. {as_it_is}"
        )
