"""The page, in Chromium."""

import json
import math
import shutil

import pytest
import transformers
from playwright.sync_api import expect, sync_playwright

from tests.server.http.support import HTTP
from tests.support.secrets import KEYS, write_secrets
from tests.support.server import PATIENCE, Server, wait_until
from tests.support.small_models import write_small

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")

TEXT = "The plot is thin, but the two leads are charming."
MARKUP = "<img src=x onerror=alert(1)>"
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    # No name leads anywhere but to this machine.
    rules = "--host-resolver-rules=MAP *.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=[rules, "--no-proxy-server"]
        )


@pytest.fixture(scope="module")
def web(sources, tmp_path_factory):
    hostile = write_small(tmp_path_factory.mktemp("m"), "bert", id2label={0: MARKUP, 1: "b"})
    models = {name: sources[name] for name in ("sst2", "tags", "regression", "reranker")}
    with Server(models | {"hostile": hostile}, *HTTP, "--threads", "1") as server:
        yield server


@pytest.fixture
def open_page(browser, web):
    """Fails the test if the page throws, breaks its own policy or asks another server."""
    faults, pages = [], []

    def open_it(server=web, **settings):
        page = browser.new_page(**settings)
        pages.append(page)
        page.set_default_timeout(1000 * PATIENCE)
        home = f"http://{server.http_address}/"
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(home) or faults.append(sent.url))
        page.goto(home)
        return page

    yield open_it
    for page in pages:
        page.close()
    assert faults == []


def ask(page, model="sst2", text=TEXT):
    page.get_by_label("Model").select_option(model)
    page.locator("#text").fill(text)
    page.get_by_role("button", name="Why?").click()
    page.locator("#answer:visible, #error:visible").wait_for()


def word(page, text):
    return page.locator("#words").get_by_role("button", name=text, exact=True)


def probability_without(web, text, part, model="sst2"):
    spans = [{"start": text.index(part), "end": text.index(part) + len(part)}]
    return web.score(text, [{"spans": spans}], model=model).scores[0].removed


def test_the_answer_is_on_the_text_and_a_click_moves_the_probability(open_page, web):
    page = open_page()
    ask(page)
    expect(page.locator("#verdict")).to_have_text("POSITIVE, over 99.9%.")
    expect(page.locator("#findings")).to_contain_text("“charming” alone is enough: POSITIVE")
    expect(page.locator("#words")).to_have_text(TEXT)
    expect(page.locator("#words .enough.flip")).to_have_text(["charming"])

    word(page, "charming").click()
    removed = probability_without(web, TEXT, "charming")
    said = f"With 1 word removed: NEGATIVE, {removed.probability:.1%}."
    expect(page.locator("#now")).to_have_text(said)
    expect(word(page, "charming")).to_have_attribute("aria-pressed", "true")
    widths = "[...document.querySelectorAll('.fill')].map(bar => bar.offsetWidth)"
    page.wait_for_function(f"() => {widths}[1] > 50 * {widths}[0]")

    page.get_by_role("button", name="Keep only").click()
    expect(page.locator("#now")).to_have_text("With 11 words removed: POSITIVE, over 99.9%.")
    page.get_by_role("button", name="Put all back").click()
    expect(page.locator("#now")).to_contain_text("With every word")


def test_the_keyboard_alone_does_it_all(open_page):
    page = open_page()
    page.get_by_label("Model").select_option("sst2")
    page.locator("#text").press("Control+Enter")
    expect(page.locator("#verdict")).to_be_focused()
    for key in ("Tab", "End", "ArrowLeft", "Space"):
        page.keyboard.press(key)
    expect(word(page, "charming")).to_be_focused()
    expect(page.locator("#now")).to_contain_text("With 1 word removed: NEGATIVE")
    page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Keep only")).to_be_focused()


def test_texts_and_labels_stay_text_and_in_place(open_page, web):
    page = open_page()
    text, pair = f"🦊🦊 {MARKUP}\n  שלום good", "dull &amp;"
    page.get_by_text("A second text").click()
    page.get_by_label("Second text").fill(pair)
    ask(page, "hostile", text)
    assert page.locator("#words p").all_text_contents() == [text, pair]
    assert MARKUP in page.locator("#scores").text_content()
    assert page.locator("img").count() == 0
    word(page, "good").click()
    spans = [{"start": text.index("good"), "end": len(text)}]
    [score] = web.score(
        {"text": text, "text_pair": pair}, [{"spans": spans}], model="hostile"
    ).scores
    expect(page.locator("#now")).to_contain_text(
        f"removed: {score.removed.label}, {score.removed.probability:.1%}"
    )


def test_other_heads_why_not_long_texts_and_errors(open_page, web):
    page = open_page()
    for model, shown in [
        ("tags", "the threshold"),
        ("reranker", "the threshold"),
        ("regression", " at "),
    ]:
        ask(page, model)
        word(page, "thin").click()
        expect(page.locator("#now")).to_contain_text("With 1 word removed")
        expect(page.locator("#now")).to_contain_text(shown)
    score = probability_without(web, TEXT, "thin", "regression").probability
    assert float(page.locator(".value").text_content()) == pytest.approx(score, abs=2e-4)

    ask(page, "hostile", "good " * 600)
    expect(page.locator("#notes")).to_contain_text("read 512 of 602 tokens")
    assert page.locator("#words").text_content() == "good " * 600
    ask(page, "hostile", " ")
    expect(page.get_by_role("alert")).to_contain_text("mask")

    ask(page, "hostile", "good")
    page.get_by_label("Model").select_option("sst2")
    expect(page.locator("#answer")).to_be_hidden()
    page.get_by_label("Explain").select_option("NEGATIVE")
    page.locator("#text").fill(TEXT)
    page.get_by_role("button", name="Why?").click()
    expect(page.locator("#verdict")).to_contain_text("Why not NEGATIVE (under 0.1%)?")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_a_likelihood_too_small_for_a_number_is_shown_on_its_side_of_the_threshold(
    open_page, tmp_path
):
    model = write_small(tmp_path / "model", "llama", kind=transformers.AutoModelForCausalLM)
    task = {"template": "{text} was", "labels": [{"name": "answer", "text": " good film" * 80}]}
    (tmp_path / "task.json").write_text(json.dumps(task))
    with Server({"m": model}, *HTTP, "--task", f"m={tmp_path / 'task.json'}") as server:
        page = open_page(server)
        ask(page, "m", "great dull cafe")
        why = server.why("great dull cafe")
        assert why.target.probability == 0
        for text in ("great", "dull", "cafe"):
            word(page, text).click()
        [empty] = why.baseline.classes
        side = "above" if empty.selected else "below"
        said = f"3 words removed: answer at 1e{round(empty.logit / math.log(10))}, {side} the"
        expect(page.locator("#now")).to_contain_text(said)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_it_fits_a_phone_in_either_scheme(open_page, scheme):
    phone = {"viewport": {"width": 320, "height": 640}, "is_mobile": True, "has_touch": True}
    page = open_page(color_scheme=scheme, **phone)
    ask(page, "hostile", "good " + "a" * 90)
    word(page, "good").tap()
    expect(page.locator("#now")).to_contain_text("With 1 word removed")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")


def test_it_asks_for_a_key_where_one_is_needed(open_page, start, tmp_path):
    with start("--keys_file", write_secrets(tmp_path) / "keys") as server:
        page = open_page(server)
        for key in ("wrong", KEYS["web"]):
            page.get_by_label("needs a key").fill(key)
            page.keyboard.press("Enter")
            if key == "wrong":
                expect(page.get_by_role("alert")).to_contain_text("does not know that key")
        ask(page, "m", "good film")
        expect(page.locator("#words")).to_have_text("good film")


def test_another_sites_page_gets_nothing_run(browser, start, web):
    post = """url => fetch(url, {method: "POST", mode: "no-cors", body: '{"input": {"text": "a"}}'})
        .then(reply => reply.status, () => "blocked")"""
    with start() as server:
        port = server.http_address.rpartition(":")[2]
        page = browser.new_page(bypass_csp=True)
        # First from another server on this machine, then from a name that points at this one.
        page.goto(f"http://{web.http_address}/healthz")
        page.evaluate(post, f"http://{server.http_address}/v1/why")
        page.goto(f"http://other.test:{port}/healthz")
        assert page.evaluate(post, "/v1/why") == 403
        page.close()
        wait_until(lambda: server.metric("pith_calls_total", code="PERMISSION_DENIED") == 2)
        assert server.metric("pith_calls_total") == 2
