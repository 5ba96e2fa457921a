// The Data sets page.

import { NoAnswer, Problem, call } from "../api.js";
import { $, $$, attempt, copy, inWords, save, show, showProblem, tabs } from "../ui.js";
import { address, keep, kept, remember } from "../address.js";
import { showExamples } from "./examples.js";
import { describeFiles, files, loseFiles, savedFiles, setFiles, takeFiles } from "./files.js";
import { scored } from "./job.js";
import { uploadSample } from "./samples.js";
import { form, note, offer, passEncoding, reading, savedSettings, scoring, setSettings } from "./settings.js";

const RETRY = 3000;
const PLACES = { metrics: "“Metrics”", by: "“Slice by”", values: "“Score columns”", fields: "“Columns”", sheet: "“Sheet”", seed: "“Seed for resampling”", outputs: "The systems' files", references: "“References”" };

let shown = null; // the answer of /api/datasets/results
let inspection = Promise.resolve({}); // the newest answer of /api/datasets/inspect, or its `error`
let inspections = 0;
let filesProblem = null; // what is wrong with the files as they were last read

const worded = (error) => inWords(error, form, PLACES);

/** So that a reload loses nothing. `result` is the one that the files and settings started from. */
function keepDraft() {
  keep("datasets", { files: savedFiles(), settings: savedSettings(), result: shown?.id, isOutdated: !$("#outdated").hidden });
}

function tell(sentences) {
  $("#notice").textContent = sentences.join(" ");
  $("#notice").hidden = !sentences.length;
}

/** Read the files as now set. One request is under way at a time, and only the newest answer counts. */
function inspect() {
  const own = ++inspections;
  async function ask() {
    if (own !== inspections) return {};
    const answer = files.outputs.length ? await call("/api/datasets/inspect", reading()).catch((error) => ({ error: worded(error) })) : {};
    if (own !== inspections) return {};
    $("#settings").removeAttribute("aria-busy");
    filesProblem = answer.error ?? (answer.problem ? new Problem(answer.problem) : null);
    showProblem($("#setup-problem"), filesProblem);
    if (answer.error instanceof NoAnswer || answer.error?.status === 503) setTimeout(() => own === inspections && inspect(), RETRY);
    if (answer.error?.status === 404) {
      const names = [...files.outputs, ...files.references].map(({ name }) => name);
      loseFiles();
      tell([`The server no longer has ${names.join(", ")}. Add the files again: the settings are kept.`]);
      $("#setup").open = true;
    }
    if (answer.files) {
      describeFiles(answer.files);
      offer(answer);
    }
    keepDraft();
    return answer;
  }
  $("#settings").setAttribute("aria-busy", "true");
  keepDraft();
  return (inspection = inspection.then(ask));
}

async function inspected() {
  for (let last; last !== inspection; ) await (last = inspection);
  return inspection;
}

function markOutdated(outdated) {
  $("#outdated").hidden = !outdated;
  $("#result").classList.toggle("stale", outdated);
}

/** An error goes once its cause may have. One about the files stays until they have been read again. */
function clearProblems() {
  for (const problem of $$("#problem, #file-problem, #result-problem")) showProblem(problem, null);
  showProblem($("#setup-problem"), filesProblem);
  tell([]);
}

function useFiles(given, request) {
  const count = request.outputs.length;
  setFiles({ outputs: given.slice(0, count), references: given.slice(count) });
  setSettings(request);
  clearProblems();
  return inspect();
}

function useDraft(draft) {
  setFiles(draft.files);
  setSettings(draft.settings);
  markOutdated(draft.isOutdated);
  $("#setup").open = !shown || draft.isOutdated;
  inspect();
}

async function filesChanged({ replacements, endsSample }) {
  const field = form.elements;
  const before = { baseline: field.baseline.value, task: field.task.value };
  if (endsSample) setSettings();
  clearProblems();
  markOutdated(true);
  const sentences = replacements.map(([old, file]) => {
    const encoding = passEncoding(old, file);
    return `${file.name} takes the place of ${old.name === file.name ? "its earlier version" : old.name}${encoding ? `, and is read as ${encoding} too` : ""}.`;
  });
  if (sentences.length) sentences.push("The settings are kept; “Start again” clears them.");
  tell(sentences);
  if (!(await inspect()).files || endsSample) return;
  if (before.baseline && field.baseline.value && field.baseline.value !== before.baseline) sentences.push(`The baseline is now ${field.baseline.value}.`);
  if (replacements.length && before.task && field.task.value !== before.task) sentences.push(`The task now looks like “${field.task.selectedOptions[0].text}”.`);
  tell(sentences);
}

let isRestoring = true;
const chooseTab = tabs($("[role=tablist]"), (tab) => isRestoring || remember({ tab: tab === "summary" ? null : tab }));

function showView() {
  isRestoring = true;
  chooseTab(address().tab);
  isRestoring = false;
  showExamples(shown);
}

function showResult(answer) {
  shown = answer;
  for (const target of $$("[data-html]")) show(target, answer.html[target.dataset.html]);
  $("#command").textContent = answer.command;
  $("#recap").textContent = answer.files.map(({ name }) => name).join(", ");
  $("#result").hidden = $("#setup").open = false;
  markOutdated(false);
  clearProblems();
  showView();
}

async function score() {
  // Without an answer the controls would be those of other files, or of none.
  if ((await inspected()).error) inspect();
  const { error } = await inspected();
  if (error) throw error;
  const request = scoring();
  if (!request) throw new Problem({ cause: "no metric is chosen.", fix: "tick at least one." });
  const answer = await scored(request).catch((error) => {
    if (error.status === 404) inspect();
    throw worded(error);
  });
  history.pushState(null, "", `${location.pathname}?result=${answer.id}`);
  filesProblem = null;
  showResult(answer);
  if (!(await inspected()).files || JSON.stringify(request) !== JSON.stringify(scoring())) markOutdated(true);
  keepDraft();
  $("#result-title").focus();
}

/** Show the result that the address names. After a reload, `draft` has the files and settings. */
async function restore(draft) {
  const id = address().result;
  if (id && id === shown?.id) return showView();
  shown = null;
  $("#explanation").close();
  $("#result").hidden = $("#setup").open = true;
  try {
    const answer = id && (await call(`/api/datasets/results/${encodeURIComponent(id)}`));
    if (!answer || id !== address().result) return;
    showResult(answer);
    if (draft?.result !== id) useFiles(answer.files, answer.request);
  } finally {
    if (draft && (!shown || draft.result === id)) useDraft(draft);
  }
}

takeFiles(filesChanged);
form.addEventListener("change", ({ target }) => {
  clearProblems();
  markOutdated(true);
  if (note(target)) inspect();
  keepDraft();
});
// What is still being typed has had no change event.
addEventListener("pagehide", () => {
  if (document.activeElement === form.elements.specs) note(form.elements.specs);
  if (inspections) keepDraft();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(score, { busy: $("#score"), problem: $("#setup-problem") });
});
for (const button of $$("[data-sample]")) {
  async function trySample() {
    const sample = await uploadSample(button.dataset.sample);
    await useFiles(sample.files, sample.request);
    await score();
  }
  button.addEventListener("click", () => attempt(trySample, { busy: $("#samples"), problem: $("#file-problem") }));
}
for (const button of $$("[data-file]")) {
  const work = () => save(`/api/datasets/results/${shown.id}${button.dataset.file}`);
  button.addEventListener("click", () => attempt(work, { busy: button, problem: $("#result-problem") }));
}
$("#reset").addEventListener("click", () => {
  history.pushState(null, "", location.pathname);
  useFiles([], { outputs: [] });
  restore();
  $("input[type=file]").focus();
});
$("#copy").addEventListener("click", () => copy(shown.command));
addEventListener("popstate", () => attempt(restore, { problem: $("#problem") }));
setSettings();
attempt(() => restore(kept("datasets")), { problem: $("#problem") });
