"""`vhaf export`."""

from pathlib import Path
from typing import Annotated

import typer

from tuning.commands.classifying import Files, Precision, Recall, Support, recipe_for, warn_of_precision
from tuning.commands.options import Model
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import say


@with_read_flags
def export(
    model: Model,
    *,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write.", show_default=False)],
    support: Support = None,
    precision: Precision = None,
    recall: Recall = None,
    read: ReadFlags,
) -> None:
    """Write the whole classifier as ONNX with its tokenizer, for onnxruntime and tokenizers alone to run."""
    from vhaf.prediction.manifest import check_free
    from vhaf.storage import scratch_beside

    check_free(folder := out.expanduser().resolve())
    recipe = recipe_for(model, Files.read(read, support), precision, recall)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with scratch_beside(folder) as partial:
        warn_of_precision(recipe.export(partial).unpromised)
        partial.replace(folder)
    say(f"Wrote {', '.join(sorted(path.name for path in folder.iterdir()))} into {out}")
