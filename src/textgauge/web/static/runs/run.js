// One run: its figures, and its cases under filters. A case's texts are fetched when it is opened.

import { Problem, call, withQuery } from "../api.js";
import { $, $$, attempt, el, live, show, tabs } from "../ui.js";
import { badge, browse, chosenBy, counted, diffLink, gateBadge, offer, offerDownloads, query, setQuery, when } from "./list.js";

const { run } = query();
const TONES = { passed: "good", failed: "bad", error: "warn" };
const FILTERS = ["suite", "category", "tag", "status", "search", "page"];

async function fillCase({ suite, id }, body) {
  const problem = el("p", { class: "problem", role: "alert" });
  body.replaceChildren(problem);
  const work = async () => {
    const { html, prompt } = await call(withQuery("/api/runs/case", { run, suite, id }));
    const [asked, answered] = [el("div", { class: "report" }), el("div", { class: "report" })];
    show(asked, html.asked);
    show(answered, html.answered);
    if (prompt) asked.append(el("p", { class: "hint" }, "Filled in from the run's copy of the prompt. A run does not keep a case's earlier turns."));
    body.replaceChildren(asked, answered);
  };
  await attempt(work, { busy: body, problem });
}

function row(each, preview, severalSuites) {
  const key = `${each.suite}/${each.id}`;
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
    if (target.open && !$(".report", body)) fillCase(each, body);
    if (target.open || query().open === key) setQuery({ open: target.open ? key : "" });
  }
  return el("details", { class: "case", open: query().open === key, ontoggle: toggled }, summary, body);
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
}

function drawRun(answer) {
  document.title = `${answer.prompt_version} · Runs · textgauge`;
  $("#title").textContent = `Run of ${answer.prompt_version}`;
  const facts = [when(answer.timestamp), answer.model ?? "recorded outputs", chosenBy(answer), answer.repeats > 1 && `each case asked ${answer.repeats} times`, answer.run];
  $("#about").textContent = facts.filter(Boolean).join(" · ");
  $("#gate").replaceChildren(gateBadge(answer.gate));
  $("#reasons").replaceChildren(...answer.gate.reasons.map((reason) => el("li", {}, reason)));
  $("#previous").hidden = !answer.previous;
  $("#previous").href = diffLink(answer.previous, run);
  $('[data-count="flaky"]').parentElement.hidden = answer.repeats < 2;
  show($("#head"), answer.html.head);
  show($("#report"), answer.html.report);
  $("#found").hidden = false;
}

const filters = () => Object.fromEntries(FILTERS.map((name) => [name, query()[name]]));
const ask = () => call(withQuery("/api/runs/cases", { run, ...filters() }));
const update = live(ask, drawCases, { output: $("#list"), problem: $("#list-problem") });
const drawPager = browse($("#filters"), update);

const { view } = query();
tabs($("[role=tablist]"), (panel) => setQuery({ view: panel === "cases" ? "" : panel }))(view);
$("#nothing button").addEventListener("click", () => {
  setQuery(Object.fromEntries(FILTERS.map((name) => [name, ""])), true);
  dispatchEvent(new Event("popstate"));
  $("#count").focus();
});
offerDownloads("/api/runs/run/export", ["run"]);
attempt(
  async () => {
    if (!run) throw new Problem({ cause: "this address names no run.", fix: "choose one from the list of runs." });
    drawRun(await call(withQuery("/api/runs/run", { run })));
    update();
  },
  { problem: $("#problem") },
);
