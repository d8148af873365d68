"""The contract of MLflow's scoring server, without its parsing, which retypes ids and pads every text."""

import asyncio
import csv
import io
import json
import os
import socket
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from vhaf.data.notes import quoted
from vhaf.data.writers.output import as_text
from vhaf.errors import InputError, VhafError, first_line
from vhaf.prediction.service import ABSENT, Service, check_distinct
from vhaf.settings import unknown

MOST_BYTES, MOST_TEXTS = 10_000_000, 1000  # in one request
_BODY_SECONDS = 60  # for a request to arrive. Its answer takes as long as its texts need.
_GRACE_SECONDS = 3  # for the requests that are open when the server is told to stop
_JSON = "application/json"
_INPUT_KEYS = ("inputs", "instances", "dataframe_records", "dataframe_split")

_IN_PARAMS = '{0} belongs in the params of a JSON body, as in {{"inputs": […], "params": {{"{0}": …}}}}'

_Parsed = tuple[Any, Any]  # the inputs and the params


def _from_json(body: bytes) -> _Parsed:
    request = json.loads(body)
    keys = [key for key in _INPUT_KEYS if isinstance(request, dict) and key in request]
    if len(keys) != 1:
        raise InputError(f"the body must be an object with exactly one of {', '.join(_INPUT_KEYS)}")
    _check_keys(request, (*_INPUT_KEYS, "params"))
    inputs = request[keys[0]]
    if keys == ["dataframe_split"]:
        if not (isinstance(inputs, dict) and isinstance(rows := inputs.get("data"), list)):
            raise InputError('dataframe_split must be {"columns": […], "data": [[…], …]}')
        _check_keys(inputs, ("columns", "data", "index"))
        inputs = _records(inputs.get("columns") or ["text"], rows)
    return inputs, request.get("params")


def _check_keys(given: Iterable[str], allowed: Sequence[str]) -> None:
    for key in (key for key in given if key not in allowed):
        raise InputError(_IN_PARAMS.format(key) if key in ABSENT else unknown("key", key, allowed))


def _from_csv(body: bytes) -> _Parsed:
    lines = csv.reader(io.StringIO(body.decode("utf-8-sig"), newline=""), strict=True)
    names = next(filter(None, lines), [])
    header = [name or f"Unnamed: {at}" for at, name in enumerate(names)]  # as pandas names them
    # Under one column, a blank line is an empty text. Without its answer, the later ones would shift.
    rows = (row or [""] for row in lines if row or len(header) == 1)
    return _records(header, list(islice(rows, MOST_TEXTS + 1))), None


def _from_parquet(body: bytes) -> _Parsed:
    file = pq.ParquetFile(pa.BufferReader(body))
    _check_count(file.metadata.num_rows)
    check_distinct(file.schema_arrow.names)
    if sum(file.metadata.row_group(at).total_byte_size for at in range(file.num_row_groups)) > MOST_BYTES:
        raise InputError(f"unpacked, the body is over the limit of {MOST_BYTES:,} bytes")
    rows, size = [], 0
    for row in file.iter_batches(1):  # a long text that every row repeats is stored once
        if (size := size + row.nbytes) > MOST_BYTES:
            raise InputError(f"unpacked, the body is over the limit of {MOST_BYTES:,} bytes")
        rows += row.to_pylist()
    return rows, None


_PARSERS = {_JSON: _from_json, "text/csv": _from_csv, "application/vnd.apache.parquet": _from_parquet}


def _check_count(texts: int) -> None:
    if texts > MOST_TEXTS:
        raise InputError(f"the request is over the limit of {MOST_TEXTS:,} texts")


def _records(columns: Any, rows: list[Any]) -> list[dict[str, Any]]:
    _check_count(len(rows))
    if not isinstance(columns, list):
        raise InputError(f"the columns must be a list of names, not {quoted(columns)}")
    names, rows = list(map(str, columns)), [row if isinstance(row, list) else [row] for row in rows]
    check_distinct(names)
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise InputError(f"row {number} has {len(row):,} cells under a header of {len(names):,}")
    return [dict(zip(names, row, strict=True)) for row in rows]


def _answer(service: Service, kind: str, body: bytes) -> str:
    try:
        inputs, params = _PARSERS[kind](body)
    except InputError:
        raise
    except (ValueError, RecursionError, OSError, csv.Error, pa.ArrowException) as error:
        raise InputError(f"the body is not readable as {kind}: {first_line(error)}") from None
    return json.dumps({"predictions": service.answer(inputs, params)}, default=as_text)


def _refusal(status: int, code: str, message: str) -> Response:
    return Response(json.dumps({"error_code": code, "message": message}), status, media_type=_JSON)


def application(service: Service) -> RequestBodyLimitMiddleware:
    async def invocations(request: Request) -> Response:
        kind, _, details = request.headers.get("content-type", "").lower().replace(" ", "").partition(";")
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                body = await request.body()
            if kind not in _PARSERS or details.replace('"', "") not in ("", "charset=utf-8"):
                return _refusal(415, "BAD_REQUEST", f"send one of {', '.join(_PARSERS)}, in UTF-8")
            _check_keys((name for name in request.query_params if name in ABSENT), ())
            return Response(await run_in_threadpool(_answer, service, kind, body), media_type=_JSON)
        except InputError as error:
            return _refusal(400, "INVALID_PARAMETER_VALUE", str(error))
        except VhafError as error:
            return _refusal(500, "INTERNAL_ERROR", str(error))
        except (TimeoutError, ClientDisconnect):
            return _refusal(408, "DEADLINE_EXCEEDED", f"the body did not arrive within {_BODY_SECONDS} s")
        except asyncio.CancelledError:
            return _refusal(503, "TEMPORARILY_UNAVAILABLE", "the server is stopping")

    async def health(request: Request) -> Response:
        return Response("\n", media_type=_JSON)

    async def mlflow_version(request: Request) -> Response:
        return Response(version("mlflow"), media_type=_JSON)

    routes = [
        Route("/invocations", invocations, methods=["POST"]),
        *(Route(path, health) for path in ("/health", "/ping")),
        Route("/version", mlflow_version),
    ]
    return RequestBodyLimitMiddleware(Starlette(routes=routes), max_body_size=MOST_BYTES)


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
    config = uvicorn.Config(
        application(service), log_level="warning", timeout_graceful_shutdown=_GRACE_SECONDS
    )
    uvicorn.Server(config).run([listener])
