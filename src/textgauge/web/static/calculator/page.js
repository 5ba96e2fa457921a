// The calculator: sends the form on every change, and shows the answer.

import { Problem, withQuery } from "../api.js";
import { $, $$, copy, el, inWords, live, offerDownloads, onRow, show, showProblem } from "../ui.js";
import { form, isFilled, request, watch, withMetrics } from "./form.js";
import { openRow, showMatches } from "./matches.js";
import { scores } from "./scoring.js";

let failed = []; // the models' metrics that could not be scored

async function ask() {
  try {
    return isFilled() ? await scores(request(), update) : { result: null };
  } catch (error) {
    drawModels(false, []);
    throw inWords(error, form);
  }
}

function drawModels(areAtWork, failures) {
  $("#loading").hidden = !areAtWork;
  failed = failures.map(({ spec }) => spec);
  const notices = failures.map(({ spec, error }) => {
    const notice = el("div", { class: "problem" });
    const name = $(`[data-model][value="${spec}"]`).labels[0].textContent;
    const { message, place, fix } = inWords(error, form);
    const where = place && place !== spec ? `${place}: ` : "";
    showProblem(notice, new Problem({ place: `${name} has no score`, cause: where + message, fix }));
    return notice;
  });
  $("#model-problems").replaceChildren(...notices);
}

function draw({ result, partial = false, failures = [] }) {
  drawModels(partial, failures);
  $("#waiting").hidden = result !== null || partial || failures.length > 0;
  $("#results").hidden = result === null;
  show($("#glance"), result?.html.tiles ?? "");
  if (result === null) return;
  const { names, basis, ...pieces } = result.html;
  $("#basis").textContent = basis;
  for (const [id, html] of Object.entries(pieces)) show($(`#${id}`), html);
  for (const [id, code] of Object.entries(result.commands)) $(`#${id}`).textContent = code;
  $("#claims-card").hidden = !pieces.claims;
  showMatches(result, names);
}

const update = live(ask, draw, { output: $("#results"), problem: $("#problem") });
watch(update);
onRow($("#rows"), openRow);
offerDownloads((format) => {
  const body = request();
  return [withQuery("/api/calculator/export", { format }), withMetrics(body, body.metrics.filter((spec) => !failed.includes(spec)))];
});
for (const button of $$("[data-copy]")) {
  button.addEventListener("click", () => copy($(`#${button.dataset.copy}`).textContent));
}
