// Pick a built-in rubric, or edit one. The server checks it.

import { $, $$, el } from "../ui.js";

const picker = $("#rubric");
const BUILT_IN = JSON.parse(picker.dataset.rubrics);
const drafts = {}; // what has been edited, by the rubric that it started from
let task = "score";

const draft = () => (drafts[picker.value] ??= structuredClone(BUILT_IN[picker.value]));

/** The scores of a scale; none while it is half typed. */
function scores({ scale: [low, high] }) {
  const fits = Number.isInteger(low) && Number.isInteger(high) && low < high && high - low < picker.dataset.mostPoints;
  return fits ? Array.from({ length: high - low + 1 }, (_, at) => low + at) : [];
}

/** A built-in rubric's name, or the edited one as JSON. */
export function rubricText() {
  const criteria = draft().criteria.map((each) => {
    const described = scores(each).filter((score) => each.levels[score]?.trim());
    return { ...each, levels: Object.fromEntries(described.map((score) => [score, each.levels[score]])) };
  });
  const untouched = JSON.stringify(draft()) === JSON.stringify(BUILT_IN[picker.value]);
  // The built-in description would mislead a judge once the criteria are others.
  return untouched ? picker.value : JSON.stringify({ ...draft(), name: "custom", description: "", criteria });
}

function summarise() {
  const names = draft().criteria.map((each) => each.name || "…").join(", ");
  $("#rubric-summary").textContent = task === "score" ? `Raters score: ${names}.` : `Raters pick once for each pair, with these in mind: ${names}.`;
}

function input(attributes, value, keep) {
  const oninput = ({ target }) => {
    keep(target.type === "number" ? target.valueAsNumber : target.value);
    summarise();
  };
  return el("input", { ...attributes, value: Number.isNaN(value) ? "" : value, oninput });
}

function levels(criterion) {
  const rows = scores(criterion).map((score) => {
    const field = input({ dir: "auto", "aria-label": `What ${score} means` }, criterion.levels[score] ?? "", (text) => (criterion.levels[score] = text));
    return el("label", { class: "level" }, String(score), field);
  });
  const hint = rows.length ? "What each score means (optional). Higher is better." : `A scale has 2 to ${picker.dataset.mostPoints} whole numbers, the lowest first.`;
  return [el("span", { class: "hint" }, hint), ...rows];
}

function editor(criterion, at, all) {
  const field = (name, ...rest) => el("label", { class: "field" }, name, input(...rest));
  const described = el("div", { class: "stack levels" }, levels(criterion));
  const end = (name, which) =>
    field(name, { type: "number", required: true }, criterion.scale[which], (value) => {
      criterion.scale[which] = value;
      described.replaceChildren(...levels(criterion));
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
        end("Lowest score", 0),
        end("Highest score", 1),
      ],
    ),
    field("What it asks", { dir: "auto" }, criterion.description, (text) => (criterion.description = text)),
    scoring && described,
    all.length > 1 && el("div", {}, el("button", { type: "button", class: "small danger", onclick: remove }, `Remove criterion ${at + 1}`)),
  );
}

function draw() {
  $("#criteria").replaceChildren(...draft().criteria.map(editor));
  summarise();
}

export function showTask(chosen) {
  task = chosen;
  draw();
}

picker.addEventListener("change", draw);
$("#add-criterion").addEventListener("click", () => {
  const { criteria } = draft();
  criteria.push({ name: "", description: "", scale: [...criteria[0].scale], weight: 1, levels: {} });
  draw();
  $("input", $$(".criterion").at(-1)).focus();
});
