"""`vhaf export`."""

from pathlib import Path
from typing import Annotated

import typer

from tuning.commands.classifying import Files, Precision, Recall, Support, recipe_for, warn_of_precision
from tuning.commands.options import Force, Model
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
    force: Force = False,
    read: ReadFlags,
) -> None:
    """Write the whole classifier as ONNX with its tokenizer, for onnxruntime and tokenizers alone to run."""
    from vhaf.outputs import check_free, new_output

    check_free(folder := out.expanduser().resolve(), force, _exported_files)
    recipe = recipe_for(model, Files.read(read, support), precision, recall)
    with new_output(folder, force, _exported_files) as partial:
        warn_of_precision(recipe.export(partial).unpromised)
    say(f"Wrote {', '.join(sorted(path.name for path in folder.iterdir()))} into {out}")


def _exported_files(folder: Path) -> list[str]:
    from vhaf.prediction.export.recipe import files_of
    from vhaf.prediction.export.runtime import is_export

    return files_of(folder) if is_export(folder) else []
