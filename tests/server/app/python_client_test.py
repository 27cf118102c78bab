"""client/python against the real server."""

import asyncio
import datetime
import html.parser

import grpc
import pytest

from tests.support.api import explain_pb2, model_pb2, pith
from tests.support.server import Server, wait_until

TEXT = "The plot is thin, but the two leads are charming."


@pytest.fixture(scope="module")
def client(server):
    with pith.Client(server.address) as connected:
        yield connected


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("sst2", {}),
        ("sst2", {"target_label": "NEGATIVE"}),
        ("tags", {"target_label": "price"}),
        ("reranker", {}),
        ("regression", {}),
    ],
)
def test_why_prints_what_the_command_does(server, client, model, options):
    answer = client.why(TEXT, model=model, reproducible=True, **options)
    flags = ["--target", options["target_label"]] if options else []
    shown = server.pith("why", TEXT, "--model", model, "--reproducible", *flags)
    assert str(answer).splitlines() == shown.stdout.splitlines()


def test_why_gives_its_phrases(client):
    answer = client.why(TEXT, model="sst2")
    assert (answer.label, answer.enough, answer.flip) == ("POSITIVE", ["charming"], ["charming"])


def test_a_preset_applies_unless_an_option_is_given(client):
    settings = client.explain(TEXT, model="bert", preset="fast").response.settings
    assert settings.method == explain_pb2.METHOD_GUIDED_SEARCH
    result = client.explain(TEXT, model="bert", preset="fast", draft=False, budget_per_metric=33)
    assert (result.response.settings.draft, result.response.settings.budget_per_metric) == (
        False,
        33,
    )


def test_options_mean_what_the_apis_fields_do(server, client):
    shared = {"model": "bert", "counts": [1, 3], "seed": 5, "reproducible": True}
    result = client.explain(
        TEXT,
        text_pair="Is it good?",
        protected_segments=[1],
        overflow="truncate",
        max_tokens=14,
        method="guided_search",
        metrics=["comprehensiveness"],
        unit="token",
        replace="mask_token",
        time_limit=datetime.timedelta(minutes=2),
        early_stopping={},
        **shared,
    )
    expected = server.explain(
        {
            "text": TEXT,
            "text_pair": "Is it good?",
            "protected_segments": [1],
            "overflow": 2,
            "max_tokens": 14,
        },
        method="METHOD_GUIDED_SEARCH",
        metrics=["METRIC_COMPREHENSIVENESS"],
        unit="UNIT_TOKEN",
        replace="REPLACE_MASK_TOKEN",
        time_limit={"seconds": 120},
        early_stopping={},
        **shared,
    )
    assert result.response.settings == expected.settings
    assert result.response.explanations == expected.explanations


def test_score_repeats_what_explain_found_and_any_call_can_be_made(client):
    result = client.explain(TEXT, model="sst2", counts=[1], metrics=["comprehensiveness"])
    assert (result.label, result.words) == ("POSITIVE", [["charming"]])
    assert repr(result).endswith("the two leads are [charming].")
    [found] = result.response.explanations
    [score] = client.score(TEXT, [explain_pb2.Candidate(spans=found.spans)], model="sst2").scores
    assert score.comprehensiveness == pytest.approx(found.score, abs=1e-5)
    reply = client.call(model_pb2.GetModelRequest(name="sst2"), model_pb2.GetModelResponse)
    assert reply.model.family == "distilbert"


def test_a_notebook_gets_the_text_as_text(client):
    class Page(html.parser.HTMLParser):
        tags, text = set(), ""

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)

        def handle_data(self, data):
            self.text += data

    text = "🦊 <script>alert('&amp;')</script> \x1b[2J \u202e good"
    result = client.explain(text, text_pair="<img src=x>", model="bert", budget_per_metric=40)
    page = Page()
    page.feed(result._repr_html_())
    assert page.tags == {"table", "caption", "tr", "td", "bdi", "mark"}
    assert "🦊 <script>alert('&amp;')</script> \\x1b[2J \\u202e good ‖ <img src=x>" in page.text
    assert not {"\x1b", "\u202e"} & set(repr(result))


def test_mistakes_and_refusals_say_what_is_wrong(client):
    with pytest.raises(ValueError, match="guided_search"):
        client.explain(TEXT, method="best")
    with pytest.raises(TypeError, match="budget"):
        client.explain(TEXT, budget=5)
    with pytest.raises(pith.PithError, match="INVALID_ARGUMENT: The input has 602") as caught:
        client.predict("word " * 600, model="bert")
    assert (caught.value.reason, caught.value.values["max_tokens"]) == ("INPUT_TOO_LONG", "512")
    assert caught.value.request_id


def test_asyncio_gathers_fails_and_cancels(server, client):
    async def run():
        async with pith.AsyncClient(server.address) as concurrent:
            texts = ["Cold soup", "Good bread"]
            fields = {"model": "bert", "reproducible": True}
            results = await asyncio.gather(*(concurrent.explain(t, **fields) for t in texts))
            assert [r.words for r in results] == [client.explain(t, **fields).words for t in texts]
            assert (await concurrent.score("Soup", [explain_pb2.Candidate()], **fields)).scores
            with pytest.raises(pith.PithError) as caught:
                await concurrent.predict("Soup", model="absent")
            assert (caught.value.code, caught.value.reason) == (
                grpc.StatusCode.NOT_FOUND,
                "MODEL_NOT_FOUND",
            )
            endless = concurrent.explain("word " * 400, model="bert", budget_per_metric=100_000)
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(endless, 0.3)
            wait_until(lambda: server.metric("pith_open_calls") == 0)

    asyncio.run(run())


def test_a_busy_server_is_tried_again(sources):
    with Server({"bert": sources["bert"]}, "--max_calls", "1") as server:
        holder = server.start_explain("word " * 400, metrics=[2], budget_per_metric=100_000)
        wait_until(lambda: server.metric("pith_open_calls") == 1)
        with pith.Client(server.address, retries=2) as client, pytest.raises(pith.PithError):
            client.predict("Soup " * 100_000)
        assert server.metric("pith_calls_total", code="RESOURCE_EXHAUSTED") == 3
        holder.cancel()


def test_what_no_retry_can_cure_is_sent_once(sources):
    endless = {"budget_per_metric": 100_000, "metrics": ["sufficiency", "comprehensiveness"]}

    async def explain_with_asyncio(address):
        async with pith.AsyncClient(address) as client:
            await client.explain(TEXT, **endless)

    with Server({"bert": sources["bert"]}, "--max_admitted_bytes", 10**6) as server:
        with pith.Client(server.address) as client:
            for call in [
                lambda: client.explain(TEXT, **endless),
                lambda: asyncio.run(explain_with_asyncio(server.address)),
                lambda: client.predict("a" * 17_000_000),
            ]:
                with pytest.raises(pith.PithError) as caught:
                    call()
                assert caught.value.code == grpc.StatusCode.RESOURCE_EXHAUSTED
        wait_until(lambda: server.metric("pith_calls_total") >= 3)
        assert server.metric("pith_calls_total") == 3
