// Two runs: the paired test, and each changed case's two outputs.

import { address } from "../address.js";
import { Problem, call, withQuery } from "../api.js";
import { $, $$, counted, el, live, show } from "../ui.js";
import { badge, browse, diffLink, filtersOf, nameOf, offerFiles, retryWhile, runLink } from "./list.js";

const TONES = { broken: "bad", fixed: "good", errored: "warn" };
const VERDICTS = { better: ["Better", "good"], worse: ["Worse", "bad"], "cannot tell": ["Cannot tell", "warn"] };

function report(html, kind = "") {
  const element = el("div", { class: `report ${kind}` });
  show(element, html);
  return element;
}

const sides = (html) => el("div", { class: "sides" }, report(html.before, "before"), report(html.after, "after"));

function changed(each, html) {
  const name = $(`[data-name="${each.change}"]`).textContent;
  const run = address()[each.after ? "after" : "before"];
  const href = runLink(run, { open: `${each.suite}/${each.id}` });
  return el(
    "article",
    { class: "stack change" },
    el("h3", {}, badge(name, TONES[each.change]), " ", el("a", { href }, el("bdi", {}, `${each.suite}/${each.id}`)), " ", each.critical && badge("critical")),
    report(html.given, "sides"),
    sides(html),
  );
}

function draw(answer) {
  for (const [side, name] of [["before", "Before"], ["after", "After"]]) {
    const { run, model } = answer[side];
    const link = el("a", { href: runLink(run) }, el("bdi", {}, nameOf(answer[side])));
    $(`#${side}`).replaceChildren(el("strong", {}, `${name}: `, link), ...[model ?? "recorded outputs", run].map((fact) => el("span", { class: "hint" }, fact)));
  }
  $("#verdict").replaceChildren(badge(...VERDICTS[answer.verdict]), " ", answer.counts.errored ? badge(counted(answer.counts.errored, "error"), "bad") : "");
  $("#swap").href = diffLink(answer.after.run, answer.before.run);
  show($("#head"), answer.html.head);
  $("#prompts").hidden = !answer.html.prompts.length;
  $("#prompts div").replaceChildren(...answer.html.prompts.map(sides));
  const { change } = filtersOf($("#filters"));
  for (const each of $$("[data-count]")) {
    const count = answer.counts[each.dataset.count];
    each.textContent = count?.toLocaleString("en") ?? "";
    each.parentElement.hidden = count === 0 && change !== each.dataset.count;
  }
  $("#count").textContent = change ? counted(answer.n, "case") : answer.n ? counted(answer.n, "changed case") : "No case changed its outcome";
  $("#rows").replaceChildren(...answer.cases.map((each, at) => changed(each, answer.html.cases[at])));
  $("#found").hidden = false;
  drawPager(answer);
}

async function ask() {
  const { before, after } = address();
  if (!before || !after) throw new Problem({ cause: "this address does not name two runs.", fix: "tick two in the list of runs." });
  return call(withQuery("/api/runs/diff", { before, after, ...filtersOf($("#filters")) }));
}

const update = live(ask, draw, { output: $("#list"), problem: $("#problem"), delay: 0 });
const drawPager = browse($("#filters"), update);
offerFiles("/api/runs/diff/export", ["before", "after"]);
retryWhile($("#problem"), update);
update();
