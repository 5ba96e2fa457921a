// The choices that shape the report. They live in the address, so that reload, Back and a shared link keep them.

import { fillChips, fillSelect } from "../controls.js";
import { $, $$, inWords } from "../ui.js";

export const form = $("#filters");
const PLAIN = ["period", "since", "until", "timezone", "level", "split", "recent", "baseline"];

/** What the form says, with a list for each name. */
export function chosen() {
  const data = new FormData(form);
  return Object.fromEntries([...data.keys()].map((name) => [name, data.getAll(name)]));
}

/** The query for the API. */
export function query() {
  const { period, since, until, ...rest } = chosen();
  return period[0] === "dates" ? { since, until, ...rest } : { since: period, ...rest };
}

/** Throw a refusal again, calling its place by the label of the control that it names. */
export function inPageWords(error) {
  const words = (control) => control.closest("fieldset")?.querySelector("legend") ?? control.closest("label");
  const labels = $$("main [name]").map((control) => [control.name, words(control)?.firstChild.textContent.trim()]);
  throw inWords(error, form, Object.fromEntries(labels));
}

export function showDates() {
  for (const label of $$(".dates")) label.hidden = form.elements.period.value !== "dates";
}

/** Set the form from the address. A name in it that the store lacks still gets a control, so that it can be cleared. */
export function fill(names) {
  const given = new URLSearchParams(location.search);
  for (const name of PLAIN) form.elements[name].value = given.get(name) ?? "";
  for (const box of $$("[data-names]")) {
    const ticked = given.getAll(box.dataset.field);
    const all = [...new Set([...names[box.dataset.names], ...ticked])];
    fillChips(box, all.map((value) => ({ value, text: value })), ticked);
    box.parentElement.hidden = !all.length;
  }
  const versions = [...new Set([...names.versions, ...given.getAll("control")])];
  fillSelect(form.elements.control, [["", "Automatic"], ...versions.map((name) => [name, name])], given.get("control"));
  if (form.elements.period.selectedIndex < 0) form.elements.period.value = "";
  if (["outcome", "higher_is_better", "lower_is_better", "timezone", "level"].some((name) => given.has(name))) $("#more").open = true;
  showDates();
}
