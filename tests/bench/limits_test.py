"""The benchmark of limits, on tiny inputs."""

from tests.support.api import explain_pb2, model_pb2, train_pb2
from tests.support.paths import BUILD
from tests.support.server import Server


def test_the_cases_make_every_call_and_fill_the_table(tmp_path):
    from bench.limits import __main__ as limits
    from bench.limits.measure import longest_batches, measure, overrun
    from bench.pith_process import Pith

    folder = tmp_path / "long"
    limits.write_model(folder)
    flags = ["--state_dir", tmp_path / "state", "--model_root", folder]
    with Server({limits.MODEL: folder}, *flags) as server:
        process = Pith(BUILD / "bin", server.address, server.metrics_address, server.process.pid)
        with limits.connect(process, folder) as caller:
            results = {"batch": longest_batches(caller, 400), "cases": {}}
            for case in limits.CASES:
                sized = measure(process, caller, caller, case, 40)
                late = overrun(caller, case, 40, 0.01)
                results["cases"][case.name] = {"usual": sized, "large": sized, "overrun": late}
        uncalled = [
            method.name
            for module in (explain_pb2, model_pb2, train_pb2)
            for service in module.DESCRIPTOR.services_by_name.values()
            for method in service.methods
            if not server.metric("pith_calls_total", method=method.name, code="OK")
        ]
    assert uncalled == []
    assert limits.table(results).count(" → ") >= 2 * len(limits.CASES)
