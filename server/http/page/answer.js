// A reply of Why, as elements. Texts and labels only ever become text nodes.

const MOST_LABELS = 6;
const LONGEST_QUOTE = 120;
const SAID_IN_FINDINGS = ["SAME_DECISION_WHEN_EMPTY"];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// So that right-to-left text cannot reorder the sentence around it.
const isolated = (text) => element("bdi", {}, text);

export class Answer {
  constructor(input, reply) {
    this.reply = reply;
    // Spans count code points, and JavaScript's strings do not.
    this.segments = [input.text, input.textPair].map((text) => Array.from(text));
    const { head, threshold } = reply.settings;
    this.isScore = head === "HEAD_REGRESSION";
    this.isLikelihood = head === "HEAD_LIKELIHOOD";
    this.threshold = threshold ?? (head === "HEAD_SIGMOID" ? 0.5 : undefined);
    this.hasThreshold = this.threshold !== undefined;
    this.isByLabel = !this.hasThreshold && !this.isScore;
    this.isWhyNot = this.isByLabel && !reply.target.selected;
  }

  /** A text's likelihood can be too small for a number, and then comes from its logarithm. */
  value(number, logarithm) {
    if (this.isScore) return number.toFixed(4);
    if (this.isLikelihood && number < 0.0005) {
      return number > 1e-300 ? number.toExponential(1) : `1e${Math.round(logarithm / Math.LN10)}`;
    }
    if (number >= 0.9995) return "over 99.9%";
    return number < 0.0005 ? "under 0.1%" : `${(100 * number).toFixed(1)}%`;
  }

  /** The end of a sentence, as a list of nodes and strings. */
  outcome(prediction) {
    if (this.isByLabel) {
      return [isolated(prediction.label), `, ${this.value(prediction.probability)}.`];
    }
    const score = prediction.classes[this.reply.target.index];
    const { logThreshold } = this.reply.settings;
    const isAbove = this.isLikelihood ? score.logit >= logThreshold : score.selected;
    const limit = this.hasThreshold && this.value(this.threshold, logThreshold);
    const side = limit ? `, ${isAbove ? "above" : "below"} the threshold of ${limit}` : "";
    return [isolated(score.label), ` at ${this.value(score.probability, score.logit)}${side}.`];
  }

  verdict() {
    const { prediction, target } = this.reply;
    const whyNot = [" Why not ", isolated(target.label), ` (${this.value(target.probability)})?`];
    return [...this.outcome(prediction), ...(this.isWhyNot ? whyNot : [])];
  }

  quote(indexes) {
    let text = "";
    let last;
    for (const index of [...indexes].sort((a, b) => a - b)) {
      const unit = this.reply.units[index];
      const isNext = last?.index === index - 1 && last.segment === unit.segment;
      if (last) text += isNext ? this.slice(unit.segment, last.end, unit.start) : " … ";
      text += unit.text;
      last = { ...unit, index };
    }
    const points = Array.from(text);
    const shown = points.length > LONGEST_QUOTE ? `${points.slice(0, LONGEST_QUOTE).join("")}…` : text;
    return ["“", isolated(shown), "”"];
  }

  findings() {
    const { enough, flip, baseline, strongest, units, warnings } = this.reply;
    const lines = [];
    const size = enough.unitIndexes.length;
    if (!this.isWhyNot && size === units.length && size > 1) {
      lines.push(["No smaller part of the text was found to be enough."]);
    } else if (!this.isWhyNot && size > 0) {
      const quoted = this.quote(enough.unitIndexes);
      lines.push([...quoted, " alone is enough: ", ...this.outcome(enough.prediction)]);
    }
    if (flip?.found) {
      lines.push(["Without ", ...this.quote(flip.unitIndexes), ": ", ...this.outcome(flip.prediction)]);
    } else if (this.isByLabel || this.hasThreshold) {
      lines.push([`No small removal was found that ${this.isWhyNot ? "gives that" : "changes it"}.`]);
    }
    if (!this.isWhyNot && (size === 0 || warnings.some((w) => SAID_IN_FINDINGS.includes(w.reason)))) {
      lines.push(["An empty text gets the same answer: ", ...this.outcome(baseline)]);
    }
    if ((this.isWhyNot || size === 0) && !flip?.found && strongest.length) {
      lines.push(["The strongest evidence is ", ...this.quote(strongest), "."]);
    }
    return lines.map((parts) => element("li", {}, ...parts));
  }

  notes() {
    const { warnings, truncation } = this.reply;
    const notes = warnings.filter((w) => !SAID_IN_FINDINGS.includes(w.reason)).map((w) => w.message);
    if (truncation) {
      const { keptTokens, originalTokens } = truncation;
      notes.unshift(`The model read ${keptTokens} of ${originalTokens} tokens. The rest is in italics.`);
    }
    return notes.map((note) => element("li", {}, note));
  }

  slice(segment, start, end) {
    return this.segments[segment].slice(start, end).join("");
  }

  /** A paragraph for each text, and within those a toggle button for each unit. */
  text() {
    const { units, importances, enough, flip, truncation } = this.reply;
    const strongest = importances.reduce((most, value) => Math.max(most, Math.abs(value)), 0) || 1;
    const kept = new Set(this.isWhyNot ? [] : enough.unitIndexes);
    const flipping = new Set(flip?.unitIndexes);
    // Spans, since a button element cannot break across lines.
    const words = units.map((unit, index) => {
      const word = element("span", { className: "word", tabIndex: index ? -1 : 0 }, unit.text);
      word.setAttribute("role", "button");
      word.classList.add(importances[index] < 0 ? "against" : "for");
      word.classList.toggle("enough", kept.has(index) && kept.size < units.length);
      word.classList.toggle("flip", flipping.has(index));
      word.style.setProperty("--strength", Math.abs(importances[index]) / strongest);
      return word;
    });
    const unread = (span) => element("span", { className: "unread" }, this.slice(span.segment, span.start, span.end));
    const parts = [
      ...units.map((unit, index) => [unit, words[index]]),
      ...(truncation?.dropped ?? []).map((span) => [span, unread(span)]),
    ].sort(([a], [b]) => a.start - b.start);

    const paragraphs = this.segments.map((_, segment) => {
      const paragraph = element("p", { dir: "auto" });
      let done = 0;
      for (const [span, node] of parts.filter(([span]) => span.segment === segment)) {
        paragraph.append(this.slice(segment, done, span.start), node);
        done = span.end;
      }
      paragraph.append(this.slice(segment, done));
      return paragraph;
    });
    return { paragraphs: paragraphs.filter((paragraph) => paragraph.textContent), words };
  }

  /** A row for each of the likeliest labels and the target, and a function that moves their bars. */
  scores() {
    const { prediction, target } = this.reply;
    const percent = (score) => `${100 * score.probability}%`;
    const rows = [...prediction.classes]
      .sort((a, b) => b.probability - a.probability)
      .filter((score, rank) => rank < MOST_LABELS || score.index === target.index)
      .map((score) => {
        const fill = element("div", { className: "fill" });
        const hasBar = !this.isScore && !this.isLikelihood;
        const track = hasBar ? element("div", { className: "track" }, fill) : element("div");
        track.style.setProperty("--whole", percent(score));
        const value = element("span", { className: "value" });
        const row = element("div", { className: "score" }, isolated(score.label), track, value);
        return { index: score.index, row, track, value };
      });
    const show = ({ classes }) => {
      for (const { index, track, value } of rows) {
        track.style.setProperty("--now", percent(classes[index]));
        value.textContent = this.value(classes[index].probability, classes[index].logit);
      }
    };
    return { rows: rows.map(({ row }) => row), show };
  }
}
