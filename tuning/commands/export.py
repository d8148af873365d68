"""`vhaf export`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from tuning.commands.classifying import Files, Precision, Recall, Support, recipe_for, warn_of_unpromised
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
    """Write the whole classifier as ONNX with a script that runs it without vhaf or PyTorch."""
    from vhaf.outputs import check_free, new_output
    from vhaf.prediction.export.standalone import REQUIREMENTS, SCRIPT, add_script

    check_free(folder := out.expanduser().resolve(), force, _exported_files)
    recipe = recipe_for(model, Files.read(read, support), precision, recall)
    with new_output(folder, force, _exported_files) as partial:
        warn_of_unpromised(recipe, recipe.export(partial).unpromised)
        add_script(partial)
    say(f"Wrote {', '.join(sorted(path.name for path in folder.iterdir()))} into {out}")
    needs, script = (shlex.quote(str(out.expanduser() / name)) for name in (REQUIREMENTS, SCRIPT))
    say(f"To run it without vhaf: pip install -r {needs} && python {script} FILE")


def _exported_files(folder: Path) -> list[str]:
    from vhaf.prediction.export.recipe import files_of
    from vhaf.prediction.export.runtime import is_export
    from vhaf.prediction.export.standalone import script_files

    return [*files_of(folder), *script_files(folder)] if is_export(folder) else []
