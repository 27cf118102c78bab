"""What can be checked of the Dockerfile, Compose and Kubernetes without an engine or a cluster."""

import re
import shutil
import subprocess

import pytest
import yaml

from tests.support.paths import BUILD, ROOT

DEPLOY = ROOT / "deploy"
DOCKERFILE = (ROOT / "Dockerfile").read_text()


def test_every_flag_and_variable_is_one_that_the_server_has():
    usage = subprocess.check_output([BUILD / "bin" / "pith-server", "--help"], text=True)
    manifests = "".join(path.read_text() for path in DEPLOY.rglob("*") if path.is_file())
    used = {name.lower() for name in re.findall(r"PITH_SERVER_(\w+)", DOCKERFILE + manifests)}
    used |= set(re.findall(r"--(\w+)=", manifests))
    assert len(used) > 10
    assert used <= set(re.findall(r"--(\w+)", usage))


@pytest.mark.skipif(not shutil.which("kubectl"), reason="kubectl is not installed")
def test_kustomize_gives_pods_that_agree_with_the_image_and_their_services():
    text = subprocess.check_output(["kubectl", "kustomize", DEPLOY / "kubernetes"])
    objects = {(o["kind"], o["metadata"]["name"]): o.get("spec") for o in yaml.safe_load_all(text)}
    for name in ("pith", "pith-trainer"):
        template = objects["Deployment", name]["template"]
        assert objects["Service", name]["selector"] == template["metadata"]["labels"]
        [container] = template["spec"]["containers"]
        volumes = {volume["name"]: volume for volume in template["spec"]["volumes"]}
        assert {mount["name"] for mount in container["volumeMounts"]} == set(volumes)
        assert ("ConfigMap", volumes["flags"]["configMap"]["name"]) in objects
        assert volumes["models"]["persistentVolumeClaim"]["claimName"] == "pith-models"
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            assert f"HEALTH_LISTEN=0.0.0.0:{container[probe]['grpc']['port']}" in DOCKERFILE
    replicas = objects["Deployment", "pith"]["selector"]
    [http] = objects["Service", "pith-http"]["ports"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    flags = (DEPLOY / "kubernetes" / "flags").read_text()
    assert f"--http_listen=0.0.0.0:{ports[http['targetPort']]}\n" in flags
    assert objects["Service", "pith-http"]["selector"] == replicas["matchLabels"]
    assert objects["PodDisruptionBudget", "pith"]["selector"] == replicas
    [metric] = objects["HorizontalPodAutoscaler", "pith"]["metrics"]
    assert f"`{metric['pods']['metric']['name']}`" in (ROOT / "docs" / "operations.md").read_text()


@pytest.mark.parametrize("files", [["compose.yaml"], ["compose.yaml", "compose.cuda.yaml"]])
def test_compose_names_stages_and_files_that_exist(files):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"]).returncode != 0:
        pytest.skip("Docker Compose is not installed")
    flags = [part for name in files for part in ("-f", DEPLOY / name)]
    services = yaml.safe_load(subprocess.check_output([*compose, *flags, "config"]))["services"]
    assert f" AS {services['pith']['build']['target']}\n" in DOCKERFILE
    for service in services.values():
        assert {port["host_ip"] for port in service["ports"]} == {"127.0.0.1"}
        for volume in service["volumes"]:
            assert volume["type"] != "bind" or (DEPLOY / volume["source"]).exists()
