// The perplexity panel: a row for each token, whose probability can be typed over.

import { Problem } from "../api.js";
import { $, $$, el, show } from "../ui.js";
import { startLesson } from "./lesson.js";

const FULL_BAR = 12; // bits

export function startPerplexity(form) {
  const rows = $(".tokens tbody", form);
  let edits = []; // empty, or for each token a number or null
  let endEdit = null; // kept while the end is left out
  let drawn = null; // the tokens that the rows stand for

  function row(token, index, all) {
    const name = token.is_end ? "(end)" : token.token;
    const input = el("input", { type: "number", min: 0, max: 1, step: "any", inputmode: "decimal", "aria-label": `Probability of token ${index + 1}, ${name}` });
    input.addEventListener("input", () => {
      edits = all.map((_, at) => edits[at] ?? null);
      edits[index] = input.value === "" ? null : input.valueAsNumber;
      edited(input);
    });
    // An emptied field means the model's own probability.
    input.addEventListener("blur", () => input.validity.badInput || (input.value ||= input.placeholder));
    return el(
      "tr",
      {},
      el("th", { scope: "row" }, el("bdi", {}, name), " ", el("span", { class: "badge warn" }, "unseen")),
      el("td", {}, input),
      el("td", {}, el("span"), el("progress", { max: FULL_BAR, "aria-hidden": "true" })),
    );
  }

  function draw({ tokens, html }) {
    show($("[data-output]", form), html);
    const names = JSON.stringify(tokens.map((each) => each.token));
    if (names !== drawn) rows.replaceChildren(...tokens.map(row));
    drawn = names;
    rows.inert = false;
    tokens.forEach((token, index) => {
      const line = rows.children[index];
      const input = $("input", line);
      const infinite = token.surprisal === "Infinity";
      input.placeholder = token.model_probability.toPrecision(3);
      if (input !== document.activeElement) input.value = edits[index] ?? input.placeholder;
      input.classList.toggle("edited", edits[index] != null);
      $(".badge", line).hidden = !token.unseen;
      $("td span", line).textContent = infinite ? "∞" : token.surprisal.toFixed(2);
      $("progress", line).value = infinite ? FULL_BAR : token.surprisal;
    });
  }

  function start(probabilities = []) {
    edits = probabilities;
    rows.inert = true; // until they stand for the new sentence
  }

  /** Returns whether edited probabilities were dropped. */
  function changed(control) {
    if (control?.name === "end") {
      if (!control.checked) endEdit = edits.at(-1) ?? null;
      start(edits.length && control.checked ? [...edits, endEdit] : edits.slice(0, -1));
    }
    if (control?.name !== "sentence") return false;
    const hadEdits = edits.some((edit) => edit !== null);
    endEdit = null;
    start();
    return hadEdits;
  }

  function check() {
    const bad = rows.inert ? -1 : $$("input", rows).findIndex((input) => input.validity.badInput);
    if (bad >= 0) throw new Problem({ cause: "this needs a number from 0 to 1.", place: `probabilities[${bad}]` });
  }

  const edited = startLesson(form, {
    draw,
    check,
    changed,
    body: () => ({ probabilities: edits }),
    fill(values) {
      endEdit = null;
      start(values.probabilities);
    },
  });
  $("[data-restore]", form).addEventListener("click", () => {
    endEdit = null;
    start();
    edited();
  });
}
