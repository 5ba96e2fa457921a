// The Data sets page.

import { Problem, call } from "../api.js";
import { $, $$, attempt, copy, save, show, showProblem, tabs } from "../ui.js";
import { address, remember } from "../address.js";
import { showExamples } from "./examples.js";
import { describeFiles, drawFiles, files, takeFiles } from "./files.js";
import { scored } from "./job.js";
import { uploadSample } from "./samples.js";
import { form, note, offer, reading, scoring, setSettings } from "./settings.js";

let shown = null; // the answer of /api/datasets/results
let inspection = Promise.resolve();
let inspections = 0;

/** Read the files as now set. One request is under way at a time, and only the newest answer counts. */
function inspect() {
  const own = ++inspections;
  async function ask() {
    if (own !== inspections) return;
    const answer = files.outputs.length ? await call("/api/datasets/inspect", reading()).catch((error) => ({ error })) : {};
    if (own !== inspections) return;
    $("#settings").removeAttribute("aria-busy");
    showProblem($("#setup-problem"), answer.error ?? (answer.problem ? new Problem(answer.problem) : null));
    if (!answer.files) return;
    describeFiles(answer.files);
    offer(answer);
  }
  $("#settings").setAttribute("aria-busy", "true");
  return (inspection = inspection.then(ask));
}

function markOutdated(outdated) {
  $("#outdated").hidden = !outdated;
  $("#result").classList.toggle("stale", outdated);
}

function useFiles(given, request) {
  const count = request.outputs.length;
  Object.assign(files, { outputs: given.slice(0, count), references: given.slice(count) });
  drawFiles();
  setSettings(request);
  return inspect();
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
  for (const problem of $$("#problem, #result-problem")) showProblem(problem, null);
  showView();
}

async function score() {
  for (let last; last !== inspection; ) await (last = inspection);
  const request = scoring();
  if (!request) throw new Problem({ cause: "no metric is chosen.", fix: "tick at least one." });
  const answer = await scored(request);
  history.pushState(null, "", `${location.pathname}?result=${answer.id}`);
  showResult(answer);
  if (JSON.stringify(request) !== JSON.stringify(scoring())) markOutdated(true);
  $("#result-title").focus();
}

async function restore() {
  const id = address().result;
  if (id && id === shown?.id) return showView();
  shown = null;
  $("#explanation").close();
  $("#result").hidden = $("#setup").open = true;
  if (!id) return;
  const answer = await call(`/api/datasets/results/${encodeURIComponent(id)}`);
  if (id !== address().result) return;
  showResult(answer);
  useFiles(answer.files, answer.request);
}

takeFiles((isFresh) => {
  if (isFresh) setSettings();
  markOutdated(true);
  inspect();
});
form.addEventListener("change", ({ target }) => {
  markOutdated(true);
  if (note(target)) inspect();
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
attempt(restore, { problem: $("#problem") });
