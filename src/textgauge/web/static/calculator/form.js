// The calculator's inputs: reading them, examples, uploads, and keeping them across a reload.

import { keep, kept } from "../address.js";
import { Problem, call } from "../api.js";
import { checkSize } from "../controls.js";
import { offerOwnInput } from "../own-input.js";
import { $, $$, attempt, dropZone } from "../ui.js";

const SEPARATOR = "\n|||\n";
const KEPT = "calculator";
export const form = $("#form");
const sides = [form.candidates, form.references, form.contexts];
const CHECKS_SOURCE = "faithfulness";
const hasText = (side) => side.value.replaceAll("|||", "").trim() !== "";
const chosenMetrics = () => new FormData(form).getAll("metrics");
const hasItsTexts = (spec) => hasText(spec === CHECKS_SOURCE ? form.contexts : form.references);

export function request() {
  const unread = $$("[type=number]", form).find((input) => input.validity.badInput);
  if (unread) throw new Problem({ cause: "this needs a number.", place: unread.name });
  const data = new FormData(form);
  const chosen = (name) => data.get(name) || null;
  return {
    ...Object.fromEntries(data),
    metrics: chosenMetrics().filter(hasItsTexts),
    lowercase: JSON.parse(chosen("lowercase")),
    tokenize: chosen("tokenize"),
    lang: chosen("lang"),
    no_punct: JSON.parse(data.get("no_punct")),
    stem: JSON.parse(data.get("stem")),
    stopwords: JSON.parse(data.get("stopwords")),
    beta: Number(chosen("beta") ?? 1),
    skip: chosen("skip") && Number(data.get("skip")),
  };
}

/** The request for only some of its metrics. The source goes along only if one of them reads it. */
export const withMetrics = (body, metrics) => ({ ...body, metrics, contexts: metrics.includes(CHECKS_SOURCE) ? body.contexts : [] });

export const isFilled = () => hasText(form.candidates) && (chosenMetrics().length ? chosenMetrics().some(hasItsTexts) : hasText(form.references));

/** Show the controls and notes that the chosen metrics call for. */
function followMetrics() {
  const checksSource = chosenMetrics().includes(CHECKS_SOURCE);
  $("#models").hidden = !$("[data-model]:checked");
  form.contexts.closest(".texts").hidden = !checksSource;
  $("#no-source").hidden = !checksSource || hasText(form.contexts);
  $("#no-reference").hidden = !isFilled() || hasText(form.references) || chosenMetrics().length === 1;
  for (const note of $$("[data-skip]")) note.textContent = form.skip.value === "" ? "" : ` (skips ≤ ${form.skip.value})`;
}

function restore() {
  const before = kept(KEPT);
  for (const field of before ? $$("[name]", form) : []) {
    const values = new URLSearchParams(before).getAll(field.name);
    if (field.type === "checkbox") field.checked = values.includes(field.value);
    else field.value = values[0] ?? field.value;
  }
  return before !== null;
}

export function watch(update) {
  const examples = $$("[data-example]").map((button) => ({ button, ...JSON.parse(button.dataset.example) }));
  const shownExample = () => examples.find((each) => sides.every((side) => side.value === each[side.name]));
  const texts = () => Object.fromEntries(sides.map((side) => [side.name, side.value]));
  const setAside = offerOwnInput(`${KEPT}.own`, $("#own"), "Bring back my own texts", {
    own: () => (!shownExample() && sides.some(hasText) ? texts() : null),
    restore(own) {
      fill(own);
      form.candidates.focus();
    },
  });

  function changed() {
    $("#lesson").textContent = shownExample()?.lesson ?? "";
    $("#lesson").hidden = !shownExample();
    followMetrics();
    keep(KEPT, [...new FormData(form)]);
    update();
  }

  // As if it were typed, so that an error about the old texts goes too.
  const announce = () => form.candidates.dispatchEvent(new Event("input", { bubbles: true }));

  function fill(given) {
    for (const side of sides) side.value = given[side.name];
    announce();
  }

  form.addEventListener("input", ({ target }) => {
    // An example's source is not that of the user's own texts, and must not be checked against unseen.
    const isStray = form.contexts.closest("[hidden]") && !shownExample() && examples.some(({ contexts }) => contexts === form.contexts.value);
    const isRewritten = (side) => !examples.some((example) => example[side.name] === side.value);
    if (isStray && isRewritten(form.references)) form.contexts.value = "";
    if (target.name) changed();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const example of examples) {
    example.button.addEventListener("click", () => {
      setAside();
      fill(example);
    });
  }
  for (const button of $$("[data-add]")) {
    button.addEventListener("click", () => {
      const side = form[button.dataset.add];
      if (side.value.trim()) side.value = side.value.trimEnd() + SEPARATOR;
      side.focus();
      side.scrollTop = side.scrollHeight;
      changed();
    });
  }
  for (const input of $$("[data-into]")) {
    const side = form[input.dataset.into];
    const upload = async () => {
      const body = new FormData();
      const files = [...input.files];
      input.value = "";
      checkSize(files, form, "use the Data sets page for larger files.");
      for (const file of files) body.append("files", file);
      const { texts } = await call("/api/calculator/read", body);
      const typed = examples.some((each) => each[side.name] === side.value) ? "" : side.value.trim();
      side.value = [typed.replace(/\s*\|\|\|$/, ""), ...texts].filter((text, at) => at || text).join(SEPARATOR);
      announce();
    };
    input.addEventListener("change", () => input.files.length && attempt(upload, { busy: side, problem: $("#upload-problem") }));
    dropZone(input.closest(".texts"));
  }
  new ResizeObserver(() => form.style.setProperty("--height", `${form.offsetHeight}px`)).observe(form);
  if (restore()) changed();
  else fill(examples[1]);
}
