"""The two Dockerfiles and the Compose file, as far as that goes without an engine."""

import tomllib

import pytest

from tests.cluster.recipes import ROOT, documents, instructions

RULES = [line for line in (ROOT / ".dockerignore").read_text().splitlines() if not line.startswith("#")]
CONTEXT = {rule.removeprefix("!") for rule in RULES if rule.startswith("!")}
DOCKERFILES = ("Dockerfile", "mlflow/Dockerfile")


def test_the_context_holds_the_project_and_nothing_unlisted():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    packages = {name.rstrip("*") for name in project["tool"]["setuptools"]["packages"]["find"]["include"]}
    assert RULES[0] == "*"
    assert {"pyproject.toml", project["project"]["readme"], *packages} <= CONTEXT


@pytest.mark.parametrize("dockerfile", DOCKERFILES)
def test_what_is_copied_is_in_the_context(dockerfile):
    for source in {copy.split()[0] for copy in instructions(dockerfile, "COPY")} - {"."}:
        assert source in CONTEXT
        assert (ROOT / source).exists()


@pytest.mark.parametrize("dockerfile", DOCKERFILES)
def test_the_user_has_a_number(dockerfile):
    assert instructions(dockerfile, "USER") == ["1000"], "runAsNonRoot cannot judge a name"


def test_the_image_installs_the_project_and_asks_for_a_token():
    assert any("-c constraints.txt . " in command for command in instructions("Dockerfile", "RUN"))
    assert "RAY_AUTH_MODE=token" in " ".join(instructions("Dockerfile", "ENV")).split()


def test_compose_publishes_only_mlflow_and_on_loopback():
    services = documents("mlflow/compose.yaml")[0]["services"]
    published = {name: service["ports"] for name, service in services.items() if "ports" in service}
    assert published == {"mlflow": ["${MLFLOW_ADDRESS:-127.0.0.1}:5000:5000"]}


def test_the_image_has_a_compiler_and_finds_the_driver_where_gke_mounts_it():
    assert "gcc libc6-dev" in instructions("Dockerfile", "RUN")[0]
    settings = dict(each.split("=") for each in " ".join(instructions("Dockerfile", "ENV")).split())
    assert "/usr/local/nvidia/lib64" in settings["LD_LIBRARY_PATH"].split(":")
