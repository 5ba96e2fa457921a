// The history: a chart for each suite, and the runs. It looks for new runs while the page is in view.

import { address } from "../address.js";
import { Problem, call, withQuery } from "../api.js";
import { $, $$, copy, counted, el, live, show, showProblem, toast } from "../ui.js";
import { badge, browse, chosenBy, diffLink, filtersOf, gateBadge, keepLooking, matrixLink, nameOf, offer, offerFiles, runLink, when } from "./list.js";

const LATEST_MATRICES = 3;
const ticked = new Map(); // from a run's name to what sorts it by time
let drawn;

function drawTicks() {
  for (const box of $$("#runs input")) box.checked = ticked.has(box.value);
  $("#ticked").textContent = ["Tick two runs", "Tick one more", "Two runs ticked"][ticked.size];
}

function tick(run, on) {
  if (on) ticked.set(run.run, run.timestamp + run.run);
  else ticked.delete(run.run);
  if (ticked.size > 2) ticked.delete(ticked.keys().next().value);
  drawTicks();
}

function outcome(run, rate) {
  if (run.problem) {
    const { place, cause, fix } = run.problem;
    const state = run.state === "unfinished" ? badge("Unfinished", "warn") : badge("Unreadable", "bad");
    const reason = el("div", { class: "hint reason" });
    showProblem(reason, new Problem({ cause, fix, place: run.state === "unfinished" ? null : place }));
    return [reason, el("div", {}, state)];
  }
  const { passed, failed, errors, total } = run.summary[address().suite] ?? run.overall;
  const counts = `${passed} passed, ${failed} failed${errors ? `, ${counted(errors, "error")}` : ""}`;
  return [
    el(
      "div",
      { class: "rate" },
      el("span", {}, el("strong", {}, rate.figure), " ", el("span", { class: "range" }, rate.range)),
      el("span", { class: "hint" }, counts),
      el("progress", { value: passed / total, "aria-hidden": "true" }),
    ),
    el("div", {}, gateBadge(run.gate)),
  ];
}

function row(run, rate, cost) {
  const title = run.timestamp ? [el("bdi", {}, nameOf(run)), ` · ${when(run.timestamp)}`] : [run.run];
  const facts = run.timestamp ? [run.model ?? "recorded outputs", run.suites.join(", "), chosenBy(run), cost] : [];
  const box = { type: "checkbox", value: run.run, "aria-label": `Compare ${run.run}`, "data-place": `tick ${run.run}` };
  const link = { href: runLink(run.run, { suite: address().suite }), title: run.run, "data-place": `open ${run.run}` };
  return el(
    "li",
    {},
    run.problem ? el("span") : el("label", {}, el("input", { ...box, onchange: ({ target }) => tick(run, target.checked) })),
    el("div", {}, run.problem ? el("strong", {}, title) : el("a", link, title), el("div", { class: "hint" }, facts.filter(Boolean).join(" · "))),
    outcome(run, rate),
  );
}

function matrixRow({ matrix, problem, timestamp, cells, best, tied, gate }) {
  if (problem) return el("li", {}, el("span"), el("strong", {}, matrix), outcome({ problem }));
  const link = { href: matrixLink(matrix), "data-place": `open ${matrix}` };
  const others = tied.length ? el("div", { class: "hint" }, `The test cannot tell ${counted(tied.length, "more cell")} from it`) : null;
  return el(
    "li",
    {},
    el("span"),
    el("div", {}, el("a", link, `${counted(cells.length, "cell")} · ${when(timestamp)}`), el("div", { class: "hint" }, cells.join(", "))),
    el("div", {}, best.length ? `Highest: ${best.join(", ")}` : "No cell could be ranked", others),
    el("div", {}, gateBadge(gate)),
  );
}

function drawMatrices(matrices) {
  const rows = matrices.map(matrixRow);
  $("#matrices").hidden = !rows.length;
  $("#matrices > ul").replaceChildren(...rows.slice(0, LATEST_MATRICES));
  $("#matrices details").hidden = rows.length <= LATEST_MATRICES;
  $("#matrices details ul").replaceChildren(...rows.slice(LATEST_MATRICES));
}

function draw(answer) {
  const text = JSON.stringify([answer, address().suite]);
  if (text === drawn) return;
  drawn = text;
  const empty = !answer.n && !answer.choices.suite.length && !answer.matrices.length;
  $("#none").hidden = !empty;
  $("#some").hidden = empty;
  offer($("#filters"), answer.choices);
  const { charts, uncharted, rates, costs } = answer.html;
  show($("#charts"), charts);
  $("#uncharted").textContent = uncharted.length ? `Choose a suite above to see the chart of ${uncharted.join(", ")}.` : "";
  $("#count").textContent = counted(answer.n, "run");
  const place = document.activeElement.dataset.place;
  drawMatrices(answer.matrices);
  $("#runs").replaceChildren(...answer.runs.map((run, at) => row(run, rates[at], costs[at])));
  if (place) $$("[data-place]").find((each) => each.dataset.place === place)?.focus();
  drawTicks();
  drawPager(answer);
}

const ask = () => call(withQuery("/api/runs/history", filtersOf($("#filters"))));
const update = live(ask, draw, { output: $("#some"), problem: $("#problem"), delay: 0 });
const drawPager = browse($("#filters"), update);

$("#compare").addEventListener("click", () => {
  const names = [...ticked].sort(([, a], [, b]) => (a < b ? -1 : 1)).map(([name]) => name);
  if (names.length === 2) location.assign(diffLink(...names));
  else toast("Tick two runs in the list first.");
});
$("#copy").addEventListener("click", () => copy($("#commands").textContent));
offerFiles("/api/runs/history/export", ["suite", "model"]);
keepLooking(() => $("#some").ariaBusy === "true" || update());
update();
