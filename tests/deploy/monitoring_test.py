"""The alerts and the dashboard, against a real Prometheus that scrapes a real server."""

import json
import re
import socket
import subprocess
import urllib.parse
import urllib.request

import pytest
import yaml

from tests.support.checkpoints import write_checkpoint
from tests.support.paths import CACHE, ROOT
from tests.support.server import Server, refusal, wait_until
from tests.support.training import VOCABULARY, endless

TOOLS = CACHE / "prometheus" / "usr" / "bin"
FOLDER = ROOT / "deploy" / "prometheus"
pytestmark = pytest.mark.skipif(not TOOLS.exists(), reason="`scripts/setup test` gets Prometheus")

ALERTS = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((ROOT / "deploy" / "grafana" / "dashboard.json").read_text())["panels"]
PANEL_QUERIES = [
    target["expr"].replace("$__rate_interval", "1m")
    for panel in PANELS
    for target in panel.get("targets", [])
]
QUERIES = PANEL_QUERIES + [alert["expr"] for alert in ALERTS]


def fetch(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as page:
        return page.read()


def promtool(*arguments, **options):
    result = subprocess.run([TOOLS / "promtool", *arguments], capture_output=True, **options)
    assert result.returncode == 0, result
    return result


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """One that has done some of everything, and is training."""
    folder = tmp_path_factory.mktemp("monitored")
    model = write_checkpoint(folder / "model", "bert", vocab_size=VOCABULARY)
    flags = ["--state_dir", folder / "state", "--threads", "1", "--http_listen", "127.0.0.1:0"]
    with Server({"bert": model}, *flags) as running:
        fetch(f"http://{running.http_address}/v1/models")
        running.explain("good and cold")
        refusal(running.explain, "")
        job = running.submit(**endless("bert", "tuned", labels=["negative", "positive"]))
        wait_until(lambda: running.job(job).progress.step > 0)
        yield running


@pytest.fixture(scope="module")
def query(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    config = yaml.safe_load((FOLDER / "prometheus.yml").read_text())
    config["global"]["scrape_interval"] = "500ms"
    config["rule_files"] = [str(FOLDER / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [server.metrics_address]}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"

    def ask(expression):
        url = f"http://{address}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        return json.loads(fetch(url))["data"]["result"]

    def has_rates():
        assert process.poll() is None
        try:
            return ask("count_over_time(pith_open_calls[1m]) > 2")
        except OSError:
            return False

    command = [TOOLS / "prometheus", f"--config.file={folder / 'prometheus.yml'}"]
    command += [f"--storage.tsdb.path={folder}", f"--web.listen-address={address}"]
    with subprocess.Popen(command) as process:
        try:
            wait_until(has_rates)
            yield ask
        finally:
            process.terminate()


def test_promtool_has_no_complaint_about_the_metrics(server):
    page = fetch(f"http://{server.metrics_address}/metrics")
    result = promtool("check", "metrics", input=page)
    assert result.stdout + result.stderr == b""


def test_the_rules_are_valid_and_each_fires_on_its_own_fault():
    promtool("check", "config", FOLDER / "prometheus.yml")
    cases = ROOT / "tests" / "deploy" / "alerts_test.yaml"
    promtool("test", "rules", cases)
    for page in (cases, ROOT / "docs" / "operations.md"):
        assert not [alert for alert in ALERTS if alert["alert"] not in page.read_text()]


def test_every_query_runs_on_series_and_labels_that_exist(query):
    for expression in QUERIES:
        query(expression)
        labels = set()
        for name in re.findall(r"\bpith_\w+|\bup\b", expression):
            series = query(name)
            assert series, name
            labels |= series[0]["metric"].keys()
        grouped = re.findall(r"(?:by|on) \(([^)]*)\)", expression)
        used = {*re.findall(r"\w+", " ".join(grouped)), *re.findall(r'(\w+)=~?"', expression)}
        assert labels, expression
        assert used <= labels, expression


def test_every_panel_has_something_to_draw(query):
    assert not [expression for expression in PANEL_QUERIES if not query(expression)]
    assert query('up{job="pith"}')[0]["value"][1] == "1"
