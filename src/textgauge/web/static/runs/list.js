// What the three views share: filters and a page number that live in the address, and downloads.

import { withQuery } from "../api.js";
import { $, $$, attempt, el, save } from "../ui.js";

export const query = () => Object.fromEntries(new URLSearchParams(location.search));

/** Change some values in the address. With `step`, Back returns to the old ones. */
export function setQuery(values, step = false) {
  history[step ? "pushState" : "replaceState"](null, "", withQuery(location.pathname, { ...query(), ...values }));
}

export const runLink = (run, more = {}) => withQuery("/runs/run", { run, ...more });
export const diffLink = (before, after) => withQuery("/runs/diff", { before, after });
export const badge = (text, tone = "") => el("span", { class: `badge ${tone}` }, text);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const when = (timestamp) => `${timestamp.slice(0, 16).replace("T", " ")} UTC`;
export const gateBadge = ({ passed }) => (passed ? badge("Gate passed", "good") : badge("Gate failed", "bad"));

/** "only tag a, category b" for a run that left cases out. */
export function chosenBy({ tags, categories }) {
  const names = [...(tags ?? []).map((tag) => `tag ${tag}`), ...(categories ?? []).map((name) => `category ${name}`)];
  return names.length ? `only ${names.join(", ")}` : "";
}

function fillFilters(form) {
  const values = query();
  for (const control of $$("[name]", form)) {
    const value = values[control.name] ?? "";
    if (control.type === "radio") control.checked = control.value === value;
    else if (control.value !== value) control.value = value;
  }
}

/** Give each select the `choices` of an answer. What the address asks for stays among them. */
export function offer(form, choices) {
  for (const select of $$("select", form)) {
    const names = [...new Set([...choices[select.name], query()[select.name] || ""])].filter(Boolean);
    if (JSON.stringify(names) === JSON.stringify([...select].slice(1).map((option) => option.value))) continue;
    select.replaceChildren(select[0], ...names.map((name) => el("option", { value: name }, name)));
    select.value = query()[select.name] ?? "";
  }
}

/** Call `update` whenever the filters, the pager or Back change the address. Returns what draws the pager. */
export function browse(form, update) {
  const pager = $(".pager");
  const number = $("input", pager);
  let turned = false;

  function turn(page) {
    setQuery({ page: page > 1 ? page : "", open: "" }, true);
    turned = true;
    update();
  }

  form.addEventListener("input", ({ target }) => {
    // One step back undoes a whole search, and not one letter of it.
    setQuery({ [target.name]: target.value, page: "", open: "" }, target.type !== "search" || !query().search);
    update();
  });
  form.addEventListener("submit", (event) => event.preventDefault());
  number.addEventListener("change", () => turn(Math.floor(number.valueAsNumber) || 1));
  for (const button of $$("button", pager)) {
    button.addEventListener("click", () => turn(Number(number.value) + Number(button.dataset.step)));
  }
  addEventListener("popstate", () => {
    fillFilters(form);
    update();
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
export function offerDownloads(path, keys) {
  for (const button of $$("[data-format]")) {
    button.addEventListener("click", () => {
      const values = Object.fromEntries(keys.map((key) => [key, query()[key]]));
      const work = () => save(withQuery(path, { ...values, format: button.dataset.format }));
      attempt(work, { busy: button, problem: $("#download-problem") });
    });
  }
}
