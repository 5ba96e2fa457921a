// Lists of choices that are filled again without losing the focus.

import { $, $$, el } from "../ui.js";

/** `choices` are [value, text] pairs. The first is chosen if `value` is not among them. */
export function fillSelect(select, choices, value = select.value) {
  select.replaceChildren(...choices.map(([own, text]) => el("option", { value: own, selected: own === value }, text)));
}

/** `choices` have a value, a text and perhaps a title. */
export function fillChips(box, choices, ticked) {
  const focused = box.contains(document.activeElement) ? document.activeElement.value : null;
  const chip = ({ value, text, title }) =>
    el("label", { class: "chip", title }, el("input", { type: "checkbox", value, checked: ticked.includes(value) }), el("bdi", {}, text));
  box.replaceChildren(...choices.map(chip));
  $$("input", box).find(({ value }) => value === focused)?.focus();
}

export const tickedIn = (selector) => $$(":checked", $(selector)).map(({ value }) => value);
