// What every page does with the document. Users' text only ever becomes text nodes.

import { NoAnswer, Problem, download } from "./api.js";

const RETRY = 3000;

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

/** An element. Strings among the children become text; `onclick` and the like add listeners. */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child !== false && child != null));
  return element;
}

export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** Show the `html` of an API answer, which the server has escaped. Nothing else may be passed here. */
export function show(target, html) {
  target.innerHTML = html;
}

/** Call `open(key)` when a row of a table in `target` is chosen. */
export function onRow(target, open) {
  target.addEventListener("click", (event) => {
    const button = event.target.closest("[data-key]");
    if (button) open(button.dataset.key, button);
  });
}

const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A fix that sends a programmer to the API's page. Its place is a key of the request. */
const isForProgrammers = (error) => error.fix?.includes("/api");

/** Fill or, with null, clear an element of class "problem". */
export function showProblem(target, error) {
  if (error && !(error instanceof Problem)) throw error;
  const problem = error && isForProgrammers(error) ? inWords(error, target.closest("form") ?? document) : error;
  const cause = problem && (problem.place ? `${problem.place}: ${problem.message}` : sentence(problem.message));
  const lines = problem ? [el("strong", {}, cause), problem.fix ? el("span", {}, sentence(problem.fix)) : ""] : [];
  target.replaceChildren(...lines);
}

function labelOf(control) {
  const label = control?.labels?.[0];
  if (!label || label.matches(".chip")) return control?.closest("fieldset")?.querySelector("legend")?.textContent;
  return ($(".name", label) ?? label.firstChild).textContent.trim();
}

/** A refusal that calls a control by its label, or as `others` do, and not by its key in the API. */
export function inWords(error, form, others = {}) {
  if (!(error instanceof Problem) || error instanceof NoAnswer) return error;
  const [, key, index] = /^(.*?)(?:\[(\d+)\])?$/s.exec(error.place ?? "");
  const control = $$("[name]", form).find(({ name }) => name === key);
  const label = control?.closest("label")?.querySelector(".name")?.textContent ?? others[key] ?? labelOf(control);
  const place = label ? (index ? `${label}, number ${Number(index) + 1}` : label) : error.place;
  return new Problem({ cause: error.message, place, fix: isForProgrammers(error) ? null : error.fix }, error.status);
}

let toastTimer;

/** A short message at the foot of the window, which screen readers read out. */
export function toast(text) {
  $("#status").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => $("#status").replaceChildren(), 2000 + 50 * text.length);
}

/** Clear a refusal once its cause may have gone: the server is back, or the input has been changed. */
function clearLater(problem, error) {
  const shown = problem.firstChild;
  const clear = () => problem.firstChild === shown && showProblem(problem, null);
  if (error instanceof NoAnswer) addEventListener("server-answered", clear, { once: true });
  else (problem.closest("form") ?? document).addEventListener("input", clear, { once: true });
}

/** Run `work` once at a time while `busy` shows that it is under way. A refusal appears in `problem`. */
export async function attempt(work, { busy, problem }) {
  if (busy?.ariaBusy === "true") return;
  busy?.setAttribute("aria-busy", "true");
  try {
    await work();
    showProblem(problem, null);
  } catch (error) {
    showProblem(problem, error);
    clearLater(problem, error);
    problem.scrollIntoView({ block: "nearest" });
  } finally {
    busy?.removeAttribute("aria-busy");
  }
}

/** Save a file from the API, and say what it warns of. */
export async function save(path, body) {
  const warnings = await download(path, body);
  if (warnings.length) toast(warnings.map(sentence).join(" "));
}

/** Make the buttons of the `downloads` macro work. `ask(format)` gives the path, and the body if there is one. */
export function offerDownloads(ask) {
  for (const button of $$(".downloads [data-format]")) {
    const work = () => save(...ask(button.dataset.format));
    button.addEventListener("click", () => attempt(work, { busy: button, problem: $("#download-problem") }));
  }
}

/**
 * A function to call on every keystroke. One request is under way at a time, and only the newest answer is drawn.
 * After a refusal `output` is marked stale, so that old numbers never pass for those of the new input.
 * While the server does not answer, it is asked again now and then.
 */
export function live(ask, draw, { output, problem, delay = 60 }) {
  let timer;
  let changes = 0;
  let running = false;

  async function run() {
    if (running) return;
    running = true;
    const asked = changes;
    let answer, refusal = null;
    try {
      answer = await ask();
    } catch (error) {
      refusal = error;
    }
    running = false;
    if (asked !== changes) return run();
    output.removeAttribute("aria-busy");
    output.classList.toggle("stale", refusal !== null);
    showProblem(problem, refusal);
    clearTimeout(timer);
    if (!refusal) draw(answer);
    else if (refusal instanceof NoAnswer) timer = setTimeout(run, RETRY);
  }

  return () => {
    changes += 1;
    output.setAttribute("aria-busy", "true");
    clearTimeout(timer);
    timer = setTimeout(run, delay);
  };
}

/** Make a tablist work by mouse and arrow keys. Each tab names its panel in aria-controls. Returns a chooser. */
export function tabs(list, onChoose = () => {}) {
  const all = () => $$("[role=tab]", list).filter((tab) => !tab.hidden);
  function choose(chosen) {
    for (const tab of $$("[role=tab]", list)) {
      tab.setAttribute("aria-selected", tab === chosen);
      tab.tabIndex = tab === chosen ? 0 : -1;
      document.getElementById(tab.getAttribute("aria-controls")).hidden = tab !== chosen;
    }
    onChoose(chosen.getAttribute("aria-controls"));
  }
  list.addEventListener("click", (event) => {
    const tab = event.target.closest("[role=tab]");
    if (tab) choose(tab);
  });
  list.addEventListener("keydown", (event) => {
    const at = all().indexOf(event.target);
    const to = { ArrowLeft: at - 1, ArrowRight: (at + 1) % all().length, Home: 0, End: -1 }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    choose(all().at(to));
    all().at(to).focus();
  });
  choose($("[aria-selected=true]", list) ?? all()[0]);
  return (panel) => choose(all().find((tab) => tab.getAttribute("aria-controls") === panel) ?? all()[0]);
}

/** Copy text. Over plain HTTP from another computer the browser has no clipboard API, only the old command. */
export async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    const focused = document.activeElement;
    const holder = el("textarea", { class: "unseen" }, text);
    (focused.closest("dialog") ?? document.body).append(holder);
    holder.select();
    const copied = document.execCommand("copy");
    holder.remove();
    focused.focus();
    if (!copied) return toast("The browser would not copy it. Select the text and copy it yourself.");
  }
  toast("Copied.");
}

/** Let files be dropped on `zone` as if they were chosen in its file input. */
export function dropZone(zone) {
  const input = $("input[type=file]", zone);
  zone.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.classList.add("over");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change", { bubbles: true }));
  });
}
