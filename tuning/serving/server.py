"""MLflow's scoring server around a model, in this process."""

import os
import socket
from typing import Any

import uvicorn
from mlflow.exceptions import MlflowException
from mlflow.models import Model
from mlflow.pyfunc import scoring_server
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from vhaf.errors import InputError
from vhaf.prediction.service import Service

MOST_BYTES, MOST_TEXTS = 10_000_000, 1000  # in one request


class _Served:
    """Without a signature, for MLflow would drop a parameter that it does not know, and not refuse it."""

    def __init__(self, service: Service) -> None:
        self.metadata, self._service = Model(), service

    def predict(self, data: Any, params: Any = None) -> Any:
        try:
            return self._service.answer(data, params)
        except InputError as error:
            raise _Refusal.invalid_parameter_value(str(error)) from None


class _Refusal(MlflowException):
    def serialize_as_json(self) -> str:
        """The server puts the whole request before the cause."""
        self.message = self.message.rpartition("\nError: ")[2]
        return super().serialize_as_json()


def listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error
        raise InputError(f"cannot listen on {host}:{port} ({cause}); give another --port or --host") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer would wait 40 ms
    return listener


def run(service: Service, listener: socket.socket) -> None:
    served: Any = _Served(service)
    app = RequestBodyLimitMiddleware(scoring_server.init(served), max_body_size=MOST_BYTES)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
