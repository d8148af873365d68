"""Reads the files in `cluster/`."""

from pathlib import Path

from ruamel.yaml import YAML

ROOT = Path(__file__).parents[2]
CLUSTER = ROOT / "cluster"


def documents(path):
    """A repeated key is an error."""
    return list(YAML(typ="safe").load_all(CLUSTER / path))


def manifests():
    """By kind and name."""
    return {
        (document["kind"], document["metadata"]["name"]): document
        for path in sorted(CLUSTER.glob("kubernetes/*.yaml"))
        for document in documents(path)
    }


def instructions(dockerfile, keyword):
    lines = (CLUSTER / dockerfile).read_text().replace("\\\n", " ").splitlines()
    return [line.removeprefix(keyword).strip() for line in lines if line.startswith(f"{keyword} ")]


def project_folder():
    """Where the image holds the project."""
    return instructions("Dockerfile", "WORKDIR")[-1]
