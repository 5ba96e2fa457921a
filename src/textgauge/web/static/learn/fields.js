// A panel's controls as the body of its request, and back. A name such as "weights.fluency" is a key within a key.

import { Problem } from "../api.js";
import { $, $$ } from "../ui.js";

const LISTS = {
  lines: { split: (text) => text.split("\n").filter((line) => line.trim()), joiner: "\n" },
  rows: { split: (text) => (text.trim() ? text.trimEnd().split("\n") : []), joiner: "\n" }, // an empty one counts
  numbers: { split: (text) => text.split(/[\s,;]+/).filter(Boolean), joiner: " " },
};

function valueOf(control) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "number" && control.value === "") {
    throw new Problem({ cause: "this needs a number.", place: control.name });
  }
  if (control.type === "number") return control.valueAsNumber;
  return LISTS[control.dataset.list]?.split(control.value) ?? control.value;
}

export function read(form) {
  const body = {};
  for (const control of $$("[name]", form)) {
    if (control.type === "radio" && !control.checked) continue;
    const [key, inner] = control.name.split(".");
    body[key] = inner ? { ...body[key], [inner]: valueOf(control) } : valueOf(control);
  }
  return body;
}

/** Controls that `body` does not name go back to how the page came. */
export function fill(form, body) {
  for (const control of $$("[name]", form)) {
    const value = control.name.split(".").reduce((within, key) => within?.[key], body);
    if (control.type === "radio") control.checked = control.value === String(value);
    else if (control.type === "checkbox") control.checked = value ?? false;
    else if (control.tagName === "SELECT") control.value = value ?? ($("[selected]", control) ?? control[0]).value;
    else control.value = Array.isArray(value) ? value.join(LISTS[control.dataset.list].joiner) : (value ?? control.defaultValue);
  }
}

/** A refusal that names the control by its label, and not by its key in the API. */
export function inWords(error, form) {
  if (!(error instanceof Problem)) return error;
  const [, name, index] = /^(.*?)(?:\[(\d+)\])?$/.exec(error.place ?? "");
  const control = $$("[name]", form).find((each) => each.name === name);
  const label = control?.closest("label")?.querySelector(".name")?.textContent ?? (name === "probabilities" ? "Probability" : null);
  const place = label && (index ? `${label}, number ${Number(index) + 1}` : label);
  const cause = error.message.replace(/^input should/, "it should");
  return new Problem({ cause, place, fix: error.fix?.includes("/api") ? null : error.fix }, error.status);
}
