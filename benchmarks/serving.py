"""Requests a second and latency of `vhaf serve`, with one sentence in each request.

    python benchmarks/serving.py MODEL FILE [--support FILE] [--clients 1 32] [--seconds 10]

Each client sends its next request when it has the answer. The clients run on the server's machine.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from itertools import cycle

import numpy as np

from vhaf.data.readers import read_labelled


def latencies(port: int, texts: list[str], seconds: float) -> list[float]:
    connection, found, end = HTTPConnection("127.0.0.1", port), [], time.perf_counter() + seconds
    for text in cycle(texts):
        body, started = json.dumps({"inputs": {"text": [text]}}).encode(), time.perf_counter()
        connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
        if "predictions" not in (answer := json.load(connection.getresponse())):
            sys.exit(str(answer))
        found.append(time.perf_counter() - started)
        if time.perf_counter() > end:
            break
    return found


def under_load(port: int, texts: list[str], clients: int, seconds: float) -> dict[str, float]:
    started = time.perf_counter()
    with ThreadPoolExecutor(clients) as pool:
        each = pool.map(lambda client: latencies(port, texts[client::clients], seconds), range(clients))
        every = np.concatenate(list(each))
    rate, (p50, p99) = len(every) / (time.perf_counter() - started), 1000 * np.percentile(every, [50, 99])
    return {"clients": clients, "requests_per_second": rate, "p50_ms": p50, "p99_ms": p99}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--support")
    parser.add_argument("--clients", type=int, nargs="+", default=[1, 32])
    parser.add_argument("--seconds", type=float, default=10)
    options = parser.parse_args()
    texts = [text for text, _ in read_labelled(options.data)]
    command = [sys.executable, "-m", "tuning", "serve", options.model, "--port", "0"]
    command += ["--support", options.support] if options.support else []
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            if not (address := server.stdout and re.search(r":(\d+)/invocations", server.stdout.readline())):
                sys.exit("the server did not start")
            latencies(port := int(address[1]), texts, 0)
            print(json.dumps({"first_answer_seconds": time.perf_counter() - started}))
            for clients in options.clients:
                print(json.dumps(under_load(port, texts, clients, options.seconds)))
        finally:
            server.terminate()


if __name__ == "__main__":
    main()
