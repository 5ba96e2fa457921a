// Pick a built-in rubric, or edit one. The server checks it.

import { $, $$, el } from "../ui.js";
import { draft as typed, keepDraft } from "./draft.js";

const YES_NO = "yes/no";
const picker = $("#rubric");
const BUILT_IN = JSON.parse(picker.dataset.rubrics);
const SCALE_RULE = `A scale has 2 to ${picker.dataset.mostPoints} whole numbers, the lowest first.`;
let task = "score";

const draft = () => (typed.rubrics[picker.value] ??= structuredClone(BUILT_IN[picker.value]));
const isEdited = () => JSON.stringify(draft()) !== JSON.stringify(BUILT_IN[picker.value]);

/** The scores of a scale; none while it is half typed. */
function scores({ scale }) {
  if (scale === YES_NO) return ["yes", "no"];
  const [low, high] = scale;
  const fits = Number.isInteger(low) && Number.isInteger(high) && low < high && high - low < picker.dataset.mostPoints;
  return fits ? Array.from({ length: high - low + 1 }, (_, at) => low + at) : [];
}

/** A built-in rubric's name, or the edited one as JSON. */
export function rubricText() {
  const criteria = draft().criteria.map((each) => {
    const described = scores(each).filter((score) => each.levels[score]?.trim());
    return { ...each, levels: Object.fromEntries(described.map((score) => [score, each.levels[score]])) };
  });
  // The built-in description would mislead a judge once the criteria are others.
  return !isEdited() ? picker.value : JSON.stringify({ ...draft(), name: "custom", description: "", criteria });
}

function summarise() {
  keepDraft();
  $("#undo-edits").hidden = !isEdited();
  const names = draft().criteria.map((each) => each.name || "…").join(", ");
  $("#rubric-summary").textContent = task === "score" ? `Raters score: ${names}.` : `Raters pick once for each pair, with these in mind: ${names}.`;
}

function input(attributes, value, keep) {
  const oninput = ({ target }) => {
    keep(target.type === "number" ? target.valueAsNumber : target.value);
    summarise();
  };
  return el("input", { ...attributes, autocomplete: "off", value: Number.isNaN(value) ? "" : value, oninput });
}

function levels(criterion) {
  const rows = scores(criterion).map((score) => {
    const field = input({ dir: "auto", "aria-label": `What ${score} means` }, criterion.levels[score] ?? "", (text) => (criterion.levels[score] = text));
    return el("label", { class: "level" }, String(score), field);
  });
  const hint = rows.length ? `What each answer means (optional). ${criterion.scale === YES_NO ? "Word the question so that yes is good" : "Higher is better"}.` : SCALE_RULE;
  return [el("span", { class: "hint" }, hint), ...rows];
}

/** The browser then points at a scale that makes no sense, in these words. */
function checkScales() {
  for (const field of $$("[data-highest]")) field.setCustomValidity(scores(draft().criteria[field.dataset.highest]).length ? "" : SCALE_RULE);
}

function kindOfAnswer(criterion, at) {
  function onchange({ target }) {
    criterion.scale = target.value === YES_NO ? YES_NO : [1, 5];
    draw();
    $("select", $$(".criterion")[at]).focus();
  }
  const options = [el("option", { value: "" }, "A score"), el("option", { value: YES_NO, selected: criterion.scale === YES_NO }, "Yes or no")];
  return el("label", { class: "field" }, "Answer", el("select", { "aria-label": "Answer", autocomplete: "off", onchange }, options));
}

function editor(criterion, at, all) {
  const field = (name, ...rest) => el("label", { class: "field" }, name, input(...rest));
  const described = el("div", { class: "stack levels" }, levels(criterion));
  const end = (name, which) =>
    field(name, { type: "number", required: true, "data-highest": which ? at : null }, criterion.scale[which], (value) => {
      criterion.scale[which] = value;
      described.replaceChildren(...levels(criterion));
      checkScales();
    });
  const scoring = task === "score";
  function remove() {
    all.splice(at, 1);
    draw();
    $("#add-criterion").focus();
  }
  return el(
    "fieldset",
    { class: "criterion stack" },
    el("legend", {}, `Criterion ${at + 1}`),
    el(
      "div",
      { class: "fields" },
      field("Name", { required: true, dir: "auto", maxlength: 100 }, criterion.name, (text) => (criterion.name = text)),
      scoring && [
        field("Weight", { type: "number", min: 0, step: "any", required: true }, criterion.weight, (value) => (criterion.weight = value)),
        kindOfAnswer(criterion, at),
        ...(criterion.scale === YES_NO ? [] : [end("Lowest score", 0), end("Highest score", 1)]),
      ],
    ),
    field("What it asks", { dir: "auto" }, criterion.description, (text) => (criterion.description = text)),
    scoring && described,
    all.length > 1 && el("div", {}, el("button", { type: "button", class: "small danger", onclick: remove }, `Remove criterion ${at + 1}`)),
  );
}

function draw() {
  $("#criteria").replaceChildren(...draft().criteria.map(editor));
  checkScales();
  summarise();
}

export function showTask(chosen) {
  task = chosen;
  $("#editor").open ||= isEdited();
  draw();
}

picker.addEventListener("change", draw);
$("#undo-edits").addEventListener("click", () => {
  delete typed.rubrics[picker.value];
  draw();
  $("#add-criterion").focus();
});
$("#add-criterion").addEventListener("click", () => {
  const { criteria } = draft();
  criteria.push({ name: "", description: "", scale: structuredClone(criteria[0].scale), weight: 1, levels: {} });
  draw();
  $("input", $$(".criterion").at(-1)).focus();
});
