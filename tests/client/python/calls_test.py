"""Options, deadlines, streams and batches, through both clients."""

import contextlib
import datetime
import inspect
import math
import pickle
import signal
import threading
import time
import typing

import grpc
import pandas
import pytest

from tests.client.command.fake_server import FakeServer, refuse
from tests.support.api import common_pb2, explain_pb2, model_pb2, pith, train_pb2
from tests.support.server import PATIENCE, Server, wait_until

TEXT = "the film was good great fine"
LONG = "good bad " * 200
ENDLESS = {"budget_per_metric": 100_000, "metrics": "comprehensiveness"}
TEXTS = [f"the film was {word}" for word in ("good", "bad", "dull", "fine", "awful")] * 3


@pytest.fixture
def fake():
    server = FakeServer()
    yield server
    server.stop()


def test_both_clients_have_the_same_methods():
    def public(kind):
        return {n: inspect.signature(getattr(kind, n)) for n in dir(kind) if not n.startswith("_")}

    assert public(pith.Client) == public(pith.AsyncClient)


def test_the_typed_options_are_exactly_the_requests_fields():
    def fields(*messages):
        return {name for message in messages for name in message.DESCRIPTOR.fields_by_name}

    def typed(options):
        return set(typing.get_type_hints(options)) - {"timeout", "request_id"}

    text = {"input", "text"}
    assert typed(pith.ExplainOptions) == fields(explain_pb2.ExplainRequest, common_pb2.Input) - text
    assert typed(pith.WhyOptions) == fields(explain_pb2.WhyRequest, common_pb2.Input) - text
    assert typed(pith.MaskOptions) <= fields(explain_pb2.ScoreRequest, common_pb2.Input)
    assert typed(pith.InputOptions) <= fields(explain_pb2.PredictRequest, common_pb2.Input)
    of_data = {
        f"{name}_{form}" for name in ("train", "validation") for form in ("examples", "dataset")
    }
    others = {"base_model", "output_model", "request_id", *of_data}
    assert typed(pith.TrainOptions) == fields(train_pb2.TrainRequest) - others


def test_options_take_the_forms_that_python_users_write(connect, fake):
    client = connect(fake.address)
    client.explain(
        TEXT,
        time_limit=1.5,
        metrics="comprehensiveness",
        counts=2,
        fractions=None,
        model_version=3,
        unit="UNIT_TOKEN",
        seed=0,
        marginalize={"weights": "uniform"},
        early_stopping={},
    )
    client.explain(TEXT, time_limit=datetime.timedelta(minutes=1), counts=range(1, 3))
    first, second = fake.requests
    assert first == explain_pb2.ExplainRequest(
        input={"text": TEXT},
        time_limit={"seconds": 1, "nanos": 500_000_000},
        metrics=["METRIC_COMPREHENSIVENESS"],
        counts=[2],
        model_version="3",
        unit="UNIT_TOKEN",
        seed=0,
        marginalize={"weights": "COMPLETION_WEIGHTS_UNIFORM"},
        early_stopping={},
    )
    assert (second.time_limit.seconds, second.counts) == (60, [1, 2])


@pytest.mark.parametrize(
    ("options", "error", "advice"),
    [
        ({"budget": 5}, TypeError, "Did you mean 'budget_per_metric'?"),
        ({"metric": "sufficiency"}, TypeError, "Did you mean 'metrics'?"),
        ({"pair": "b"}, TypeError, "Did you mean 'text_pair'?"),
        ({"timout": 1}, TypeError, "Did you mean 'timeout'?"),
        ({"early_stopping": {"patiense": 1}}, TypeError, "Did you mean 'patience'?"),
        ({"zzz": 1}, TypeError, "Choose from model, "),
        ({"method": "LIME"}, ValueError, "Did you mean 'lime'?"),
        ({"seed": "one"}, TypeError, "seed cannot be 'one'"),
        ({"request_id": "a\nb"}, ValueError, "64 letters"),
    ],
)
def test_a_wrong_option_is_named_with_the_right_one(client, options, error, advice):
    with pytest.raises(error) as caught:
        client.explain(TEXT, **options)
    assert advice in str(caught.value)


def test_a_list_of_texts_is_pointed_to_the_batch_form_and_one_text_away_from_it(client):
    with pytest.raises(TypeError, match="why_many"):
        client.why(TEXTS)
    with pytest.raises(TypeError, match="list or a DataFrame, not str"):
        client.why_many(TEXT)
    with pytest.raises(TypeError, match="Did you mean 'concurrency'"):
        client.why_many(TEXTS, concurency=2)
    with pytest.raises(TypeError, match="Did you mean 'timeout'"):
        client.list_models(timeouts=1)


def test_a_call_has_its_own_timeout_and_name(connect, explainer):
    client = connect(explainer.address, timeout=1e-6)
    answer = client.why(TEXT, timeout=None, request_id="order-7")
    assert answer.response.request_id == "order-7"
    with pytest.raises(pith.PithError, match="timeout of 0.2 s") as caught:
        client.explain(LONG, timeout=0.2, request_id="order-8", **ENDLESS)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.reason, error.request_id) == ("DEADLINE_EXCEEDED", "order-8")
    request = model_pb2.GetModelRequest()
    assert client.call(request, model_pb2.GetModelResponse, timeout=math.inf).model.name == "m"


def test_a_stream_ends_with_the_answer_and_leaving_it_cancels_the_call(client, explainer):
    options = {"budget_per_metric": 200, "reproducible": True}
    *_, last = client.explain_stream(TEXT * 3, **options)
    assert last.response.explanations == client.explain(TEXT * 3, **options).response.explanations
    with contextlib.closing(client.explain_stream(LONG, **ENDLESS)) as results:
        assert next(results).words
        assert explainer.metric("pith_open_calls") == 1
    wait_until(lambda: explainer.metric("pith_open_calls") == 0)
    with pytest.raises(pith.PithError, match="NOT_FOUND"):
        next(client.explain_stream(TEXT, model="absent"))


def test_a_batch_gives_each_inputs_answer_in_order_with_a_bar(client, capsys):
    batch = client.why_many(iter(TEXTS), reproducible=True, request_id="run", progress=True)
    assert "15/15" in capsys.readouterr().err
    for text, answer in zip(TEXTS, batch, strict=True):
        assert str(answer) == str(client.why(text, reproducible=True))
    assert [answer.response.request_id for answer in batch[3:5]] == ["run-3", "run-4"]

    pairs = [("good", "film"), {"text": "bad", "text_pair": "cafe"}, "dull"]
    results = client.explain_many(pairs, counts=1, budget_per_metric=8)
    assert [result.input.text_pair for result in results] == ["film", "cafe", ""]
    assert capsys.readouterr().err == ""
    assert len(client.why_many([])) == 0


def test_a_refused_input_keeps_its_place_and_the_rest_go_on(client):
    frame = pandas.DataFrame({"Text": ["good", None, "bad " * 600, "dull"]}, index=list("abcd"))
    with pytest.warns(pith.PithWarning, match="2 of 4 inputs were refused"):
        batch = client.why_many(frame)
    assert {place: error.reason for place, error in batch.errors.items()} == {
        1: "NOTHING_TO_MASK",
        2: "INPUT_TOO_LONG",
    }
    joined = frame.join(batch.to_dataframe())
    assert (joined.text["d"], joined.error["c"]) == ("dull", "INPUT_TOO_LONG")


def test_a_batch_that_cannot_go_on_stops_and_keeps_what_it_has(connect, fake):
    def stop_at_the_sixth(request, context):
        if int(request.input.text) >= 5:
            refuse(context, grpc.StatusCode.NOT_FOUND, "MODEL_NOT_FOUND")

    fake.before = stop_at_the_sixth
    with pytest.raises(pith.BatchError) as caught:
        connect(fake.address).why_many(map(str, range(1000)), concurrency=4)
    assert caught.value.reason == "MODEL_NOT_FOUND"
    assert [answer.input.text for answer in caught.value.finished] == list("01234")
    assert len(fake.requests) <= 5 + 4


def test_a_slow_input_holds_up_no_other(connect, fake):
    def hold_the_first(request, _):
        if request.input.text == "0":
            wait_until(lambda: len(fake.requests) == 20)

    fake.before = hold_the_first
    batch = connect(fake.address).why_many(map(str, range(20)), concurrency=2)
    assert [int(answer.input.text) for answer in batch] == list(range(20))


def test_a_server_that_stays_busy_ends_a_batch_after_its_retries(connect, fake):
    fake.before = lambda _, context: refuse(
        context, grpc.StatusCode.RESOURCE_EXHAUSTED, "SERVER_BUSY"
    )
    with pytest.raises(pith.BatchError, match="RESOURCE_EXHAUSTED"):
        connect(fake.address, retries=1).why_many(TEXTS, concurrency=1)
    assert len(fake.requests) == 2


def test_ctrl_c_keeps_a_batchs_results_and_cancels_its_calls(fake):
    main, cancelled = threading.get_ident(), threading.Event()

    def interrupt_at_the_fourth(request, context):
        if request.input.text == "3":
            context.add_callback(cancelled.set)
            time.sleep(0.2)  # So that the client is waiting.
            signal.pthread_kill(main, signal.SIGINT)
            cancelled.wait(PATIENCE)

    fake.before = interrupt_at_the_fourth
    with pith.Client(fake.address) as client:
        usual = signal.signal(signal.SIGINT, signal.default_int_handler)
        with pytest.raises(KeyboardInterrupt) as caught:
            client.why_many(map(str, range(9)), concurrency=1)
        signal.signal(signal.SIGINT, usual)
        assert (len(caught.value.finished), cancelled.wait(PATIENCE)) == (3, True)


def test_a_subclass_sees_each_call_as_it_did_in_the_first_release(fake):
    class Recording(pith.Client):
        def call(self, request, response):
            seen.append(type(request).__name__)
            return super().call(request, response)

    seen = []
    with Recording(fake.address) as client:
        client.predict(b"good")
        client.explain("good")
    assert seen == ["PredictRequest", "ExplainRequest"]


def test_a_batch_gets_through_a_server_that_takes_one_call_at_a_time(connect, small):
    with Server({"m": small}, "--max_calls", "1", "--threads", "1") as server:
        batch = connect(server.address).explain_many(TEXTS * 2, concurrency=16)
        assert server.metric("pith_calls_total", code="RESOURCE_EXHAUSTED") > 0
    assert [result.input.text for result in batch] == TEXTS * 2
