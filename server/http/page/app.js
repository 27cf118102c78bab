// The page's controls.

import { Answer, element } from "./answer.js";
import { call, listModels, setKey } from "./api.js";

const $ = (id) => document.getElementById(id);

let models = [];
// The answer on the page, with its request, its words' elements and the indexes of those removed.
let shown;
let latest = new AbortController();

/** Runs `work` with a signal that the next run aborts, and shows its error. */
async function attempt(work) {
  latest.abort();
  const { signal } = (latest = new AbortController());
  $("error").textContent = "";
  try {
    await work(signal);
  } catch (error) {
    if (signal.aborted) return;
    const needsKey = ["KEY_REQUIRED", "RIGHT_REQUIRED"].includes(error.reason);
    const isFirstAsk = error.reason === "KEY_REQUIRED" && $("unlock").hidden;
    const message = error.reason === "KEY_REQUIRED" ? "This server does not know that key." : error.message;
    $("error").textContent = isFirstAsk ? "" : message;
    if (needsKey) {
      $("unlock").hidden = false;
      $("key").focus();
    }
  }
}

async function loadModels() {
  models = await listModels();
  $("unlock").hidden = true;
  if (!models.length) throw new Error("This server has no model yet. Load or train one, and reload the page.");
  $("model").replaceChildren(...models.map(({ name }) => new Option(name)));
  offerTargets();
  $("ask").hidden = false;
  $("text").focus();
}

function offerTargets() {
  const { labels } = models[$("model").selectedIndex];
  $("target").replaceChildren(new Option("The prediction"));
  for (const label of labels) $("target").add(new Option(label));
}

async function askWhy(signal) {
  const model = models[$("model").selectedIndex];
  const input = { text: $("text").value, textPair: $("pair").value, overflow: "OVERFLOW_TRUNCATE" };
  const request = { model: model.name, input, targetLabel: model.labels[$("target").selectedIndex - 1] };
  $("answer").hidden = true;
  $("status").textContent = "Searching…";
  try {
    const started = performance.now();
    const reply = await call("why", request, signal);
    showAnswer(request, reply);
    $("status").textContent = `Answered in ${((performance.now() - started) / 1000).toFixed(2)} s.`;
  } catch (error) {
    if (!signal.aborted) $("status").textContent = "";
    throw error;
  }
}

function showAnswer(request, reply) {
  const answer = new Answer(request.input, reply);
  const { paragraphs, words } = answer.text();
  const scores = answer.scores();
  // Removals must be scored by the version that was explained.
  const { modelVersion } = reply.settings;
  shown = { answer, words, scores, request: { ...request, modelVersion }, removed: new Set() };
  $("verdict").replaceChildren(...answer.verdict());
  $("findings").replaceChildren(...answer.findings());
  $("words").replaceChildren(...paragraphs);
  $("scores").replaceChildren(...scores.rows);
  $("notes").replaceChildren(...answer.notes());
  $("keep-enough").hidden = !words.some((word) => word.classList.contains("enough"));
  $("remove-flip").hidden = !reply.flip?.found;
  markRemoved(new Set());
  showPrediction(reply.prediction);
  $("answer").hidden = false;
  $("verdict").focus();
}

function markRemoved(indexes) {
  shown.removed = indexes;
  shown.words.forEach((word, index) => word.setAttribute("aria-pressed", indexes.has(index)));
}

function showPrediction(prediction) {
  const count = shown.removed.size;
  const state = count ? `With ${count} ${count > 1 ? "words" : "word"} removed: ` : "With every word: ";
  $("now").replaceChildren(element("strong", {}, state), ...shown.answer.outcome(prediction));
  shown.scores.show(prediction);
  shown.scored = shown.removed;
  $("scores").setAttribute("aria-busy", false);
}

function remove(indexes) {
  markRemoved(new Set(indexes));
  const { answer, request, removed } = shown;
  attempt(async (signal) => {
    if (!removed.size) return showPrediction(answer.reply.prediction);
    $("scores").setAttribute("aria-busy", true);
    const spans = [...removed].map((index) => answer.reply.units[index]);
    const fields = { explanations: [{ spans }], metrics: ["METRIC_COMPREHENSIVENESS"] };
    try {
      showPrediction((await call("score", { ...request, ...fields }, signal)).scores[0].removed);
    } catch (error) {
      if (signal.aborted) return;
      // The words must match the figures that stay on the page.
      markRemoved(shown.scored);
      $("scores").setAttribute("aria-busy", false);
      throw error;
    }
  });
}

/** The words are one stop for the Tab key. */
function focusWord(index) {
  const target = shown.words[index];
  if (!target) return;
  for (const word of shown.words) word.tabIndex = word === target ? 0 : -1;
  target.focus();
}

function toggle(index) {
  const indexes = new Set(shown.removed);
  if (!indexes.delete(index)) indexes.add(index);
  focusWord(index);
  remove(indexes);
}

$("words").addEventListener("click", (event) => {
  const index = shown.words.indexOf(event.target);
  if (index >= 0) toggle(index);
});

$("words").addEventListener("keydown", (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const index = shown.words.indexOf(event.target);
  const right = getComputedStyle(event.target).direction === "rtl" ? -1 : 1;
  const moves = {
    ArrowRight: index + right,
    ArrowLeft: index - right,
    ArrowDown: index + 1,
    ArrowUp: index - 1,
    Home: 0,
    End: shown.words.length - 1,
  };
  if (event.key in moves) focusWord(moves[event.key]);
  else if (event.key === " " || event.key === "Enter") toggle(index);
  else return;
  event.preventDefault();
});

$("keep-enough").addEventListener("click", () => {
  const kept = new Set(shown.answer.reply.enough.unitIndexes);
  remove([...shown.words.keys()].filter((index) => !kept.has(index)));
});
$("remove-flip").addEventListener("click", () => remove(shown.answer.reply.flip.unitIndexes));
$("restore").addEventListener("click", () => remove([]));

$("model").addEventListener("change", () => {
  latest.abort();
  $("answer").hidden = true;
  $("status").textContent = $("error").textContent = "";
  offerTargets();
});

$("ask").addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(askWhy);
});

$("ask").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) $("ask").requestSubmit();
});

$("unlock").addEventListener("submit", (event) => {
  event.preventDefault();
  setKey($("key").value);
  attempt(loadModels);
});

attempt(loadModels);
