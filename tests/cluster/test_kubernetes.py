"""What the manifests promise beyond their schemas."""

from fnmatch import fnmatch
from pathlib import PurePosixPath
from urllib.parse import urlsplit

import pytest
from packaging.version import Version

from tests.cluster.recipes import ROOT, manifests, project_folder

MANIFESTS = manifests()
JOB = MANIFESTS["RayJob", "vhaf-search"]["spec"]
SETTINGS = MANIFESTS["ConfigMap", "vhaf"]["data"]


@pytest.fixture(
    params=[JOB["rayClusterSpec"], MANIFESTS["RayCluster", "vhaf"]["spec"]], ids=["job", "cluster"]
)
def cluster(request):
    return request.param


def pods(cluster):
    return [group["template"]["spec"] for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"])]


def test_ray_starts_in_the_project_with_the_settings(cluster):
    containers = [container for pod in pods(cluster) for container in pod["containers"]]
    assert len({container["image"] for container in containers}) == 1
    for container in containers:
        assert container["workingDir"] == project_folder()
        assert {"configMapRef": {"name": "vhaf"}} in container["envFrom"]
    assert (ROOT / "search_spaces" / f"{SETTINGS['VHAF_STUDY']}.yaml").exists()


def test_the_version_of_ray_is_that_of_the_image(cluster):
    pins = dict(line.split("==") for line in (ROOT / "constraints.txt").read_text().split() if "==" in line)
    assert Version(cluster["rayVersion"]) == Version(pins["ray"])


def test_every_node_writes_to_a_volume_that_outlives_the_cluster(cluster):
    for pod in pods(cluster):
        (mount,) = pod["containers"][0]["volumeMounts"]
        assert PurePosixPath(SETTINGS["VHAF_STORAGE"]).is_relative_to(mount["mountPath"])
        (volume,) = (volume for volume in pod["volumes"] if volume["name"] == mount["name"])
        claim = MANIFESTS["PersistentVolumeClaim", volume["persistentVolumeClaim"]["claimName"]]
        assert claim["spec"]["accessModes"] == ["ReadWriteMany"]


def test_the_job_is_retried_with_the_same_command():
    assert JOB["entrypoint"] == "python tuning/search.py"
    assert JOB["backoffLimit"] > 0


def test_gpu_workers_scale_and_the_head_runs_no_trial(cluster):
    assert cluster["enableInTreeAutoscaling"]
    assert cluster["headGroupSpec"]["rayStartParams"] == {"num-cpus": "0", "num-gpus": "0"}
    for group in cluster["workerGroupSpecs"]:
        assert group["minReplicas"] <= group["replicas"] < group["maxReplicas"]
        assert group["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"]


def test_ray_needs_a_token_and_stays_inside(cluster):
    assert cluster["authOptions"] == {"mode": "token"}
    assert cluster["headGroupSpec"]["serviceType"] == "ClusterIP"
    assert not cluster["headGroupSpec"].get("enableIngress")


def test_nothing_else_is_exposed():
    for (kind, _), manifest in MANIFESTS.items():
        assert kind not in ("Ingress", "Secret")
        assert kind != "Service" or manifest["spec"]["type"] == "ClusterIP"
        assert not [key for key in ("hostNetwork", "hostPort", "externalIPs") if key in str(manifest)]


def test_the_head_reaches_mlflow(cluster):
    address = urlsplit(SETTINGS["MLFLOW_TRACKING_URI"])
    service = MANIFESTS["Service", address.hostname]["spec"]
    server = MANIFESTS["Deployment", "vhaf-mlflow"]["spec"]["template"]
    assert service["ports"] == [{"port": address.port}]
    assert service["selector"] == server["metadata"]["labels"]

    variables = {each["name"]: each.get("value") for each in server["spec"]["containers"][0]["env"]}
    assert any(fnmatch(address.netloc, host) for host in variables["MLFLOW_SERVER_ALLOWED_HOSTS"].split(","))

    policy = MANIFESTS["NetworkPolicy", "vhaf-mlflow"]["spec"]
    head = cluster["headGroupSpec"]["template"]["metadata"]["labels"]
    assert policy["podSelector"]["matchLabels"] == server["metadata"]["labels"]
    assert policy["ingress"] == [{"from": [{"podSelector": {"matchLabels": head}}]}]
