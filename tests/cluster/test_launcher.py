import json
from importlib.resources import files

import jsonschema
import pytest

from tests.cluster.recipes import documents, project_folder

(LAUNCHER,) = documents("launcher.yaml")
SCHEMA = json.loads((files("ray") / "autoscaler" / "ray-schema.json").read_text())


def test_it_fits_rays_schema():
    jsonschema.validate(LAUNCHER, SCHEMA)


def test_a_misspelt_key_is_found():
    with pytest.raises(jsonschema.ValidationError, match="auth_mod"):
        jsonschema.validate(LAUNCHER | {"auth_mod": "token"}, SCHEMA)


@pytest.mark.parametrize("node", ["head", "worker"])
def test_ray_starts_in_the_images_project(node):
    assert LAUNCHER[f"{node}_start_ray_commands"][-1].startswith(f"cd {project_folder()} && ray start ")
    assert LAUNCHER["setup_commands"] == LAUNCHER[f"{node}_setup_commands"] == []


def test_the_search_and_its_runs_outlive_the_nodes():
    options = LAUNCHER["docker"]["run_options"]
    settings = dict(option.split()[1].split("=") for option in options if option.startswith("--env "))
    assert settings["VHAF_STUDY"] == "fewasp"
    assert settings["VHAF_STORAGE"].startswith("s3://")
    assert settings["MLFLOW_TRACKING_URI"].startswith("http")


def test_ray_needs_a_token_and_stays_inside():
    assert LAUNCHER["auth_mode"] == "token"
    assert LAUNCHER["provider"]["use_internal_ips"]
    assert "--dashboard-host=127.0.0.1" in LAUNCHER["head_start_ray_commands"][-1]
    for node in LAUNCHER["available_node_types"].values():
        assert node["node_config"]["SecurityGroupIds"], "or Ray opens SSH to the world"


def test_every_node_names_its_machine_image():
    assert all(node["node_config"]["ImageId"] for node in LAUNCHER["available_node_types"].values())
