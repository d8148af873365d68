"""`vhaf ui`."""

from typing import Annotated

import typer

from tuning.terminal import say


def ui(port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 5000) -> None:
    """Open MLflow's UI on the store in use, for this machine only."""
    from tuning.tracking.server import serve
    from tuning.tracking.store import Store, comparison_url

    store = Store.in_use()
    with store.connected() as client:
        experiment = store.experiment_id(client)
    if store.is_server:
        say(f"Compare the trials at {comparison_url(str(store), experiment)}")
        return
    with serve(store, port) as server:
        say(f"Compare the trials at {comparison_url(f'http://127.0.0.1:{port}', experiment)}")
        say("Ctrl-C stops the UI")
        server.wait()
