// For the pages that take files: lists of choices that are filled again without losing the focus, and a check of size.

import { Problem } from "./api.js";
import { $, $$, el } from "./ui.js";

/** `choices` are [value, text] pairs. The first is chosen if `value` is not among them. */
export function fillSelect(select, choices, value = select.value) {
  select.replaceChildren(...choices.map(([own, text]) => el("option", { value: own, selected: own === value }, text)));
}

/** `choices` have a value, a text and perhaps a title. The box's data-field names them in its form. */
export function fillChips(box, choices, ticked) {
  const focused = box.contains(document.activeElement) ? document.activeElement.value : null;
  const chip = ({ value, text, title }) =>
    el("label", { class: "chip", title }, el("input", { type: "checkbox", name: box.dataset.field, value, checked: ticked.includes(value) }), el("bdi", {}, text));
  box.replaceChildren(...choices.map(chip));
  $$("input", box).find(({ value }) => value === focused)?.focus();
}

export const tickedIn = (selector) => $$(":checked", $(selector)).map(({ value }) => value);

/** Against the data-bytes of `form`. A browser that is still sending when the server refuses reports only a lost connection. */
export function checkSize(files, form, fix = "use the command line, or ask for the server to be started with a larger limit.") {
  const limit = Number(form.dataset.bytes);
  if (files.reduce((sum, file) => sum + file.size, 0) <= limit) return;
  throw new Problem({ cause: `this is larger than the limit of ${limit / 1e6} MB.`, place: files.map(({ name }) => name).join(", "), fix });
}
