"""The Kubernetes manifests against KubeRay's definitions."""

import pytest
import yaml
from jsonschema import Draft4Validator

from tests.cluster.recipes import manifests

MANIFESTS = manifests()
DEFINITIONS = {"RayCluster": "ray.io_rayclusters.yaml", "RayJob": "ray.io_rayjobs.yaml"}
TEXT = {"type": "string"}


def closed(schema):
    """Kubernetes drops or refuses an unknown key, where JSON Schema would allow it."""
    schema = dict(schema)
    if "properties" in schema:
        schema["properties"] = {name: closed(each) for name, each in schema["properties"].items()}
        schema.setdefault("additionalProperties", False)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = closed(schema[key])
    return schema


def at(schema, path):
    for name in path.split("."):
        schema = schema["properties"][name]
        schema = schema.get("items", schema)
    return schema


def having(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


@pytest.fixture(scope="module")
def problems(shared):
    specs = {}
    for kind, file in DEFINITIONS.items():
        # PyYAML's C parser, because these are megabytes.
        versions = yaml.load((shared / "schemas" / file).read_text(), yaml.CSafeLoader)["spec"]["versions"]
        (v1,) = (version for version in versions if version["name"] == "v1")
        specs["ray.io/v1", kind] = at(v1["schema"]["openAPIV3Schema"], "spec")

    # KubeRay's definitions embed those of pods, services, claims and ingress rules.
    cluster = specs["ray.io/v1", "RayCluster"]
    pod, rule = at(cluster, "headGroupSpec.template"), at(cluster, "networkPolicy.head.ingressRules")
    selector = at(rule, "from.podSelector")
    specs["v1", "Service"] = at(cluster, "headGroupSpec.headService.spec")
    specs["v1", "PersistentVolumeClaim"] = at(pod, "spec.volumes.ephemeral.volumeClaimTemplate.spec")
    specs["apps/v1", "Deployment"] = having(
        replicas={"type": "integer"}, strategy=having(type=TEXT), selector=selector, template=pod
    )
    specs["networking.k8s.io/v1", "NetworkPolicy"] = having(
        podSelector=selector, ingress={"type": "array", "items": rule}
    )
    bodies = {key: {"spec": spec} for key, spec in specs.items()}
    bodies["v1", "ConfigMap"] = {"data": {"type": "object", "additionalProperties": TEXT}}

    def find(manifest):
        body = bodies[manifest["apiVersion"], manifest["kind"]]
        schema = closed(having(apiVersion=TEXT, kind=TEXT, metadata=at(pod, "metadata"), **body))
        return [
            f"{error.json_path}: {error.message}" for error in Draft4Validator(schema).iter_errors(manifest)
        ]

    return find


@pytest.mark.parametrize("key", MANIFESTS, ids="/".join)
def test_a_manifest_is_valid(problems, key):
    assert problems(MANIFESTS[key]) == []


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        (("RayJob", "vhaf-search"), "backoffLimit", "backofLimit"),
        (("RayJob", "vhaf-search"), "workingDir", "workDir"),
        (("RayCluster", "vhaf"), "authOptions", "authOption"),
        (("RayCluster", "vhaf"), "token", "tokens"),
        (("Deployment", "vhaf-mlflow"), "readinessProbe", "readynessProbe"),
    ],
)
def test_a_misspelling_is_found(problems, key, right, wrong):
    found = problems(yaml.safe_load(yaml.safe_dump(MANIFESTS[key]).replace(right, wrong)))
    assert found
    assert all(wrong in problem for problem in found)
