"""What `predict` and `score` share: the classifier that their flags describe."""

from typing import TYPE_CHECKING, Annotated

import typer

from tuning.terminal import complain
from vhaf.errors import InputError

if TYPE_CHECKING:
    from vhaf.data.options import ReadOptions
    from vhaf.prediction.classifier import Classifier

Support = Annotated[
    str | None,
    typer.Option(
        metavar="FILE",
        help="Labelled examples of new classes. A model that was trained on episodes needs them.",
    ),
]
Precision = Annotated[
    float | None, typer.Option(metavar="0.9", help="Set each class's threshold for this precision.")
]
Recall = Annotated[
    float | None, typer.Option(metavar="0.9", help="Set each class's threshold for this recall.")
]


def load_classifier(
    model: str, support: str | None, precision: float | None, recall: float | None, options: "ReadOptions"
) -> "Classifier":
    import vhaf
    from vhaf.prediction.files import read_support
    from vhaf.storage.model_folder import locate, read_manifest

    # The file comes first: a mistake in it should not have to wait for the model to load.
    folder = locate(model)
    own = read_manifest(folder).own
    if not (own or support):
        raise InputError(
            f"--support: {model} was trained on episodes and knows no classes; give examples of yours"
        )
    if options.descriptions and not support:
        raise InputError("--descriptions is for the classes of --support, which is not given")
    given = read_support(support, options, own.classes if own else ()) if support else None
    loaded = vhaf.load(folder)
    if precision is not None or recall is not None:
        loaded = loaded.with_target(precision=precision, recall=recall)
    classifier = loaded.with_support(*given) if given else loaded.classifier()
    if given and classifier.classes == loaded.classes:
        complain(f"note: the model knows every class of {support}, so that file changes nothing")
    return classifier
