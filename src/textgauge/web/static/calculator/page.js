// The calculator: sends the form on every change, and shows the answer.

import { withQuery } from "../api.js";
import { $, $$, copy, inWords, live, offerDownloads, onRow, show } from "../ui.js";
import { form, isFilled, request, watch } from "./form.js";
import { openRow, showMatches } from "./matches.js";
import { scores } from "./scoring.js";

async function ask() {
  try {
    return isFilled() ? await scores(request(), update) : { result: null };
  } catch (error) {
    throw inWords(error, form);
  }
}

function draw({ result, partial = false }) {
  $("#loading").hidden = !partial;
  $("#waiting").hidden = result !== null || partial;
  $("#results").hidden = result === null;
  show($("#glance"), result?.html.tiles ?? "");
  if (result === null) return;
  const { names, basis, ...pieces } = result.html;
  $("#basis").textContent = basis;
  for (const [id, html] of Object.entries(pieces)) show($(`#${id}`), html);
  for (const [id, code] of Object.entries(result.commands)) $(`#${id}`).textContent = code;
  showMatches(result, names);
}

const update = live(ask, draw, { output: $("#results"), problem: $("#problem") });
watch(update);
onRow($("#rows"), openRow);
offerDownloads((format) => [withQuery("/api/calculator/export", { format }), request()]);
for (const button of $$("[data-copy]")) {
  button.addEventListener("click", () => copy($(`#${button.dataset.copy}`).textContent));
}
