// One run: its figures, and its cases under filters. A case's texts are fetched when it is opened.

import { address, remember } from "../address.js";
import { Problem, call, withQuery } from "../api.js";
import { $, $$, attempt, counted, el, live, show, tabs, toast } from "../ui.js";
import { badge, browse, chosenBy, diffLink, filtersOf, gateBadge, loadWhenSound, matrixLink, nameOf, offer, offerFiles, retryWhile, when } from "./list.js";

const { run } = address();
const TONES = { passed: "good", failed: "bad", error: "warn" };
const FILTERS = ["suite", "category", "tag", "status", "search", "page"];
let linked = address().open; // the case that the page was opened for, until it has been shown

async function fillCase({ suite, id }, body, scroll) {
  const problem = el("p", { class: "problem", role: "alert" });
  body.replaceChildren(problem);
  const work = async () => {
    const { html } = await call(withQuery("/api/runs/case", { run, suite, id }));
    const [asked, answered] = [el("div", { class: "report" }), el("div", { class: "report" })];
    show(asked, html.asked);
    show(answered, html.answered);
    for (const cell of $$("td", answered)) cell.dataset.column = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
    body.className = html.wide ? "stack" : "columns";
    body.replaceChildren(asked, answered);
    if (scroll) body.parentElement.scrollIntoView();
  };
  await attempt(work, { busy: body, problem });
}

function row(each, preview, severalSuites) {
  const key = `${each.suite}/${each.id}`;
  const isLinked = key === linked;
  const body = el("div", { class: "columns" });
  const labels = [severalSuites && each.suite, each.category, ...each.tags, each.repeats > 1 && `${each.passes} of ${each.repeats} repeats passed`];
  const summary = el(
    "summary",
    {},
    badge(each.flaky ? "flaky" : each.status, TONES[each.status]),
    el(
      "span",
      { class: "lines" },
      el("span", {}, el("bdi", {}, each.id), " ", each.critical && badge("critical"), " ", el("span", { class: "hint" }, labels.filter(Boolean).join(" · "))),
      el("span", { class: "preview", dir: "auto" }, preview),
      each.status !== "passed" && el("span", { class: "preview why", dir: "auto" }, each.reason),
    ),
  );
  function toggled({ target }) {
    if (target.open && !$(".report", body)) fillCase(each, body, isLinked);
    if (target.open || address().open === key) remember({ open: target.open ? key : "" });
  }
  return el("details", { class: "case", open: address().open === key, ontoggle: toggled }, summary, body);
}

function drawCases(answer) {
  const { total, passed, failed, errors, flaky } = answer.overall;
  const counts = { "": total, passed, failed, error: errors, flaky };
  offer($("#filters"), answer.choices);
  for (const each of $$("[data-count]")) each.textContent = counts[each.dataset.count].toLocaleString("en");
  $("#count").textContent = `${counted(answer.n, "case")} listed. ${answer.html.summary}`;
  $("#rows").replaceChildren(...answer.cases.map((each, at) => row(each, answer.html.previews[at], answer.choices.suite.length > 1)));
  $("#nothing").hidden = answer.n > 0;
  drawPager(answer);
  if (address().open) remember({ page: answer.page > 1 ? answer.page : "" });
  if (linked) showLinked();
}

function showLinked() {
  const summary = $(".case[open] > summary");
  if (!summary) toast(`The case ${linked} is not among these cases.`);
  summary?.focus({ preventScroll: true });
  linked = null;
}

function drawRun(answer) {
  document.title = `${nameOf(answer)} · Runs · textgauge`;
  $("#title").textContent = `Run of ${nameOf(answer)}`;
  const facts = [when(answer.timestamp), answer.model ?? "recorded outputs", chosenBy(answer), answer.repeats > 1 && `each case asked ${answer.repeats} times`, answer.run];
  $("#about").textContent = facts.filter(Boolean).join(" · ");
  $("#gate").replaceChildren(gateBadge(answer.gate));
  $("#reasons").replaceChildren(...answer.gate.reasons.map((reason) => el("li", {}, reason)));
  $("#matrix").hidden = !answer.matrix;
  $("#matrix").href = matrixLink(answer.matrix);
  $("#previous").hidden = !answer.previous;
  $("#previous").href = diffLink(answer.previous, run);
  $('[data-count="flaky"]').parentElement.hidden = answer.repeats < 2;
  show($("#head"), answer.html.head);
  show($("#report"), answer.html.report);
  $("#found").hidden = false;
}

const ask = () => call(withQuery("/api/runs/cases", { run, ...filtersOf($("#filters")), case: address().open }));
const update = live(ask, drawCases, { output: $("#list"), problem: $("#list-problem") });
const drawPager = browse($("#filters"), update);

const { view } = address();
tabs($("[role=tablist]"), (panel) => remember({ view: panel === "cases" ? "" : panel }))(view);
$("#nothing button").addEventListener("click", () => {
  remember(Object.fromEntries(FILTERS.map((name) => [name, ""])), true);
  dispatchEvent(new Event("popstate"));
  $("#count").focus();
});
offerFiles("/api/runs/run/export", ["run"]);
retryWhile($("#list-problem"), update);
loadWhenSound(async () => {
  if (!run) throw new Problem({ cause: "this address names no run.", fix: "choose one from the list of runs." });
  drawRun(await call(withQuery("/api/runs/run", { run })));
  update();
});
