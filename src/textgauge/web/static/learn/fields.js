// A panel's controls as the body of its request, and back. A name such as "weights.fluency" is a key within a key.

import { Problem } from "../api.js";
import { $, $$ } from "../ui.js";

const LISTS = {
  lines: { split: (text) => text.split("\n").filter((line) => line.trim()), joiner: "\n" },
  rows: { split: (text) => (text.trim() ? text.trimEnd().split("\n") : []), joiner: "\n" }, // an empty one counts
  numbers: { split: (text) => text.split(/[\s,;]+/).filter(Boolean), joiner: " " },
};

function valueOf(control, isDraft) {
  if (control.type === "checkbox") return control.checked;
  if (control.type === "number" && control.value === "") {
    if (isDraft) return "";
    throw new Problem({ cause: "this needs a number.", place: control.name });
  }
  if (control.type === "number") return control.valueAsNumber;
  return LISTS[control.dataset.list]?.split(control.value) ?? control.value;
}

/** A draft is only to be filled in again, so it may lack a number. */
export function read(form, isDraft = false) {
  const body = {};
  for (const control of $$("[name]", form)) {
    if (control.type === "radio" && !control.checked) continue;
    const [key, inner] = control.name.split(".");
    const value = valueOf(control, isDraft);
    body[key] = inner ? { ...body[key], [inner]: value } : value;
  }
  return body;
}

/** Controls that `body` does not name go back to how the page came. */
export function fill(form, body) {
  for (const control of $$("[name]", form)) {
    const value = control.name.split(".").reduce((within, key) => within?.[key], body);
    if (control.type === "radio") control.checked = control.value === String(value);
    else if (control.type === "checkbox") control.checked = value ?? control.defaultChecked;
    else if (control.tagName === "SELECT") control.value = value ?? ($("[selected]", control) ?? control[0]).value;
    else control.value = Array.isArray(value) ? value.join(LISTS[control.dataset.list].joiner) : (value ?? control.defaultValue);
  }
}
