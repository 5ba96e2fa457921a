// The calculator's inputs: reading them, examples, uploads, and keeping them across a reload.

import { call } from "../api.js";
import { $, $$, attempt, dropZone } from "../ui.js";

const SEPARATOR = "\n|||\n";
const KEPT = "textgauge.calculator";
const form = $("#form");
const sides = [form.candidates, form.references];

export function request() {
  const data = new FormData(form);
  const chosen = (name) => data.get(name) || null;
  return {
    ...Object.fromEntries(data),
    metrics: data.getAll("metrics"),
    lowercase: JSON.parse(chosen("lowercase")),
    tokenize: chosen("tokenize"),
    lang: chosen("lang"),
    stem: JSON.parse(data.get("stem")),
    stopwords: JSON.parse(data.get("stopwords")),
    beta: Number(chosen("beta") ?? 1),
    skip: chosen("skip") && Number(data.get("skip")),
  };
}

export const isFilled = () => sides.every((side) => side.value.replaceAll("|||", "").trim());

function restore() {
  try {
    const kept = new URLSearchParams(sessionStorage.getItem(KEPT) ?? "");
    for (const field of kept.size ? $$("[name]", form) : []) {
      if (field.type === "checkbox") field.checked = kept.getAll(field.name).includes(field.value);
      else field.value = kept.get(field.name) ?? field.value;
    }
    return kept.size > 0;
  } catch {
    return false; // storage is blocked
  }
}

function keep() {
  try {
    sessionStorage.setItem(KEPT, new URLSearchParams(new FormData(form)));
  } catch {} // then a reload starts afresh
}

export function watch(update) {
  const examples = $$("[data-example]").map((button) => ({ button, ...JSON.parse(button.dataset.example) }));
  const shownExample = () => examples.find((each) => sides.every((side) => side.value === each[side.name]));
  let ownTexts;

  function changed() {
    $("#lesson").textContent = shownExample()?.lesson ?? "";
    $("#lesson").hidden = !shownExample();
    $("#models").hidden = !request().metrics.some((spec) => spec.endsWith("score"));
    keep();
    update();
  }

  function fill(texts) {
    for (const side of sides) side.value = texts[side.name];
    changed();
  }

  form.addEventListener("input", (event) => event.target.name && changed());
  form.addEventListener("submit", (event) => event.preventDefault());
  for (const example of examples) {
    example.button.addEventListener("click", () => {
      if (!shownExample() && sides.some((side) => side.value.trim())) {
        ownTexts = request();
        $("#undo").hidden = false;
      }
      fill(example);
    });
  }
  $("#undo").addEventListener("click", () => {
    $("#undo").hidden = true;
    fill(ownTexts);
    form.candidates.focus();
  });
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
      for (const file of input.files) body.append("files", file);
      input.value = "";
      const { texts } = await call("/api/calculator/read", body);
      const typed = examples.some((each) => each[side.name] === side.value) ? "" : side.value.trim();
      side.value = [typed.replace(/\s*\|\|\|$/, ""), ...texts].filter((text, at) => at || text).join(SEPARATOR);
      changed();
    };
    input.addEventListener("change", () => input.files.length && attempt(upload, { busy: side, problem: $("#upload-problem") }));
    dropZone(input.closest(".texts"));
  }
  new ResizeObserver(() => form.style.setProperty("--height", `${form.offsetHeight}px`)).observe(form);
  if (restore()) changed();
  else fill(examples[1]);
}
