// What the views share: filters and a page number that live in the address, and downloads.

import { address, remember } from "../address.js";
import { withQuery } from "../api.js";
import { $, $$, attempt, el, offerDownloads, showProblem } from "../ui.js";

const LOOK_EVERY = 5000;

export const matrixLink = (matrix) => withQuery("/runs/matrix", { matrix });
export const runLink = (run, more = {}) => withQuery("/runs/run", { run, ...more });
export const diffLink = (before, after) => withQuery("/runs/diff", { before, after });
export const badge = (text, tone = "") => el("span", { class: `badge ${tone}` }, text);
export const when = (timestamp) => `${timestamp.slice(0, 16).replace("T", " ")} UTC`;
export const gateBadge = ({ passed }) => (passed ? badge("Gate passed", "good") : badge("Gate failed", "bad"));

/** "only tag a, category b" for a run that left cases out. */
export function chosenBy({ tags, categories }) {
  const names = [...(tags ?? []).map((tag) => `tag ${tag}`), ...(categories ?? []).map((name) => `category ${name}`)];
  return names.length ? `only ${names.join(", ")}` : "";
}

/** A run's or a cell's name, as a matrix calls it. */
export const nameOf = ({ model_name, prompt_version }) => [model_name, model_name && prompt_version === "no-prompt" ? "" : prompt_version].filter(Boolean).join("/");

/** Call `look` now and then, while the page is in view. */
export function keepLooking(look) {
  const inView = () => document.hidden || look();
  setInterval(inView, LOOK_EVERY);
  document.addEventListener("visibilitychange", inView);
}

/** Call `again` while a refusal shows: a run gets finished, a file mended and a server started. */
export const retryWhile = (problem, again) => keepLooking(() => problem.hasChildNodes() && again());

/** Run `load` until it succeeds. Until then the page says why it does not. */
export function loadWhenSound(load) {
  let loaded = false;
  const work = async () => {
    await load();
    loaded = true;
  };
  const again = () => loaded || attempt(work, { busy: $("#found"), problem: $("#problem") });
  keepLooking(again);
  again();
}

/** What the address asks for, without what the form cannot say, such as a status that does not exist. */
export function filtersOf(form) {
  const values = address();
  const chosen = $$("[name]", form).map(({ name, type, maxLength }) => {
    if (type === "radio") return [name, form.elements[name].value];
    return [name, type === "search" ? values[name]?.slice(0, maxLength) : values[name]];
  });
  return { ...Object.fromEntries(chosen), page: /^[1-9]\d{0,8}$/.test(values.page) ? values.page : "" };
}

function fillFilters(form) {
  const values = address();
  for (const control of $$("[name]", form)) {
    const value = values[control.name] ?? "";
    if (control.type === "radio") control.checked = control.value === value || control.value === ""; // a later match wins
    else if (control.value !== value) control.value = value;
  }
}

/** Give each select the `choices` of an answer. What the address asks for stays among them. */
export function offer(form, choices) {
  for (const select of $$("select", form)) {
    const names = [...new Set([...choices[select.name], address()[select.name] || ""])].filter(Boolean);
    if (JSON.stringify(names) === JSON.stringify([...select].slice(1).map((option) => option.value))) continue;
    select.replaceChildren(select[0], ...names.map((name) => el("option", { value: name }, name)));
    select.value = address()[select.name] ?? "";
  }
}

/** Call `update` whenever the filters, the pager or Back change the address. Returns what draws the pager. */
export function browse(form, update) {
  const pager = $(".pager");
  const number = $("input", pager);
  let turned = false;

  function changed() {
    showProblem($("#download-problem"), null);
    update();
  }

  function turn(page) {
    remember({ page: page > 1 ? page : "", open: "" }, true);
    turned = true;
    update();
  }

  form.addEventListener("input", ({ target }) => {
    // One step back undoes a whole search, and not one letter of it.
    remember({ [target.name]: target.value, page: "", open: "" }, target.type !== "search" || !address().search);
    changed();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  number.addEventListener("change", () => turn(Math.floor(number.valueAsNumber) || 1));
  for (const button of $$("button", pager)) {
    button.addEventListener("click", () => turn(Number(number.value) + Number(button.dataset.step)));
  }
  addEventListener("popstate", () => {
    fillFilters(form);
    changed();
  });
  fillFilters(form);

  return ({ page, pages }) => {
    pager.hidden = pages === 1;
    Object.assign(number, { value: page, max: pages });
    $("span", pager).textContent = `of ${pages}`;
    const [previous, next] = $$("button", pager);
    previous.disabled = page === 1;
    next.disabled = page === pages;
    if (turned) $("#count").focus();
    turned = false;
  };
}

/** `keys` are the values of the address that the file depends on. */
export function offerFiles(path, keys) {
  const values = () => Object.fromEntries(keys.map((key) => [key, address()[key]]));
  offerDownloads((format) => [withQuery(path, { ...values(), format })]);
}
