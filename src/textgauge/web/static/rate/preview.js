// What the server made of the uploaded file, and the controls that choose its columns.

import { $, $$, el, counted } from "../ui.js";
import { unit } from "./words.js";

const BESIDE = { item: "Item id", question: "Question", reference: "Reference", context: "Context" };
const ROLES = {
  one: { response: "Response", system: "System", ...BESIDE },
  two: { response_a: "First response", response_b: "Second response", system_a: "First system", system_b: "Second system", ...BESIDE },
};

let chosen = {}; // role -> the column that the user picked, or "" for none

export const chosenFields = () => Object.entries(chosen).map(([role, column]) => `${role}=${column}`);

export function forgetColumns() {
  chosen = {};
  $("#columns").replaceChildren();
  $("#shape").hidden = true;
}

/** Naming a role of a shape, even with no column, tells the server that shape. */
export function setShape(shape) {
  chosen = shape === "two" ? { response_a: "", response_b: "" } : { response: "" };
}

export function drawColumns({ columns, fields }) {
  const shape = [fields, chosen].some((each) => "response_a" in each || "response_b" in each) ? "two" : "one";
  const focused = document.activeElement.dataset.role;
  $("#shape").hidden = false;
  $(`[name=shape][value=${shape}]`).checked = true;
  $("#columns").replaceChildren(
    ...Object.entries(ROLES[shape]).map(([role, name]) => {
      const options = columns.map((column) => el("option", { value: column, selected: fields[role] === column }, column));
      const onchange = (event) => (chosen[role] = event.target.value);
      const select = el("select", { "data-role": role, "aria-label": name, onchange }, el("option", { value: "" }, "None"), options);
      return el("label", { class: "field" }, name, select);
    }),
  );
  $$("#columns select").find((each) => each.dataset.role === focused)?.focus();
}

function table(rows, task) {
  const responses = task === "pick" ? ROLES.two : { response_a: "Response", system_a: "System" };
  const names = { ...BESIDE, ...responses };
  const order = ["item", "question", "system_a", "response_a", "system_b", "response_b", "reference", "context"];
  const keys = order.filter((key) => names[key] && rows.some((row) => row[key]));
  const cell = (row, key) => el("td", { dir: "auto", class: /^(item|system)/.test(key) ? null : "long" }, row[key] ?? "");
  return el(
    "div",
    { class: "scroll", tabindex: 0, role: "group", "aria-label": "The first items" },
    el(
      "table",
      {},
      el("thead", {}, el("tr", {}, keys.map((key) => el("th", { scope: "col" }, names[key])))),
      el("tbody", {}, rows.map((row) => el("tr", {}, keys.map((key) => cell(row, key))))),
    ),
  );
}

export function drawPreview(found, task) {
  if (!found || found.problem) return $("#preview").replaceChildren();
  const by = found.systems.length ? `, by ${counted(found.systems.length, "system")}` : "";
  const size = `${counted(found.n, unit(task))} for ${counted(found.n_items, "item")}${by}.`;
  $("#preview").replaceChildren(
    el("p", {}, el("strong", {}, size), " Raters see neither the systems nor the ids. The first few:"),
    found.warnings.length ? el("ul", { class: "warnings" }, found.warnings.map((text) => el("li", {}, text))) : "",
    table(found.first, task),
  );
}
