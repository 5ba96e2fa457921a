// The calculator: sends the form on every change, and shows the answer.

import { call, withQuery } from "../api.js";
import { $, $$, attempt, copy, el, live, onRow, save, show } from "../ui.js";
import { isFilled, request, watch } from "./form.js";
import { openRow, showMatches } from "./matches.js";

function draw(result) {
  $("#waiting").hidden = result !== null;
  $("#results").hidden = result === null;
  if (result === null) return;
  const { tiles, basis, ...pieces } = result.html;
  $("#tiles").replaceChildren(
    ...tiles.map(({ name, figure, settings }) => {
      const { signature, higher_is_better: higher } = result.summary[settings];
      const note = el("small", { title: signature }, settings, higher ? "" : ", lower is better");
      return el("div", {}, el("dt", {}, name), el("dd", {}, figure, note));
    }),
  );
  $("#basis").textContent = basis;
  for (const [id, html] of Object.entries(pieces)) show($(`#${id}`), html);
  for (const [id, code] of Object.entries(result.commands)) $(`#${id}`).textContent = code;
  showMatches(result);
}

const problem = $("#problem");
watch(live(() => (isFilled() ? call("/api/calculator", request()) : null), draw, { output: $("#results"), problem }));
onRow($("#rows"), openRow);
for (const button of $$("[data-export]")) {
  const path = withQuery("/api/calculator/export", { format: button.dataset.export });
  button.addEventListener("click", () => attempt(() => save(path, request()), { busy: button, problem }));
}
for (const button of $$("[data-copy]")) {
  button.addEventListener("click", () => copy($(`#${button.dataset.copy}`).textContent));
}
