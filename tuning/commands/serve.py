"""`vhaf serve`."""

from typing import TYPE_CHECKING, Annotated

import typer

from tuning.commands.classifying import Exact, Files, Precision, Recall, Support, fastest, recipe_for
from tuning.commands.options import Model
from tuning.commands.reading import ReadFlags, with_read_flags
from tuning.terminal import say
from vhaf.errors import InputError

if TYPE_CHECKING:
    from vhaf.prediction import model as library


@with_read_flags
def serve(
    model: Model,
    *,
    support: Support = None,
    precision: Precision = None,
    recall: Recall = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 5001,
    host: Annotated[
        str, typer.Option(help="The server asks for no password, so keep it private.")
    ] = "127.0.0.1",
    exact: Exact = False,
    read: ReadFlags,
) -> None:
    """Answer POST /invocations as MLflow's scoring server does, until Ctrl-C."""
    from tuning.serving import server
    from vhaf.prediction.export.runtime import is_export
    from vhaf.prediction.manifest import read_manifest
    from vhaf.prediction.service import Service

    recipe = recipe_for(model, Files.read(read, support), precision, recall, needs_classes=False)

    def load() -> "library.Model":
        if is_export(recipe.folder):
            raise InputError(
                "an export takes no support, precision, recall or explain; serve its model for those"
            )
        from vhaf.compute.hardware import Hardware

        return recipe.model(Hardware.detect("float32"), exact=exact)

    with server.listen(host, port) as listener:
        has_classes = is_export(recipe.folder) or recipe.support or read_manifest(recipe.folder).own
        loaded = None if has_classes else load()
        service = Service(
            lambda: loaded or load(), fastest(recipe, exact=exact) if has_classes else None, server.MOST_TEXTS
        )
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        limits = f"{server.MOST_TEXTS:,} texts and {server.MOST_BYTES // 10**6} MB"
        say(f"Serving {address}/invocations, with up to {limits} in a request. Health: {address}/health")
        server.run(service, listener)
