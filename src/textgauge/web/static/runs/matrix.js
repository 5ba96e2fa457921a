// A matrix: its table, in which each cell leads to its run, and quality against cost.

import { address } from "../address.js";
import { Problem, call, withQuery } from "../api.js";
import { $, $$, el, show } from "../ui.js";
import { gateBadge, loadWhenSound, offerFiles, runLink, when } from "./list.js";

const { matrix } = address();

function draw(answer) {
  $("#about").textContent = `${when(answer.timestamp)}. Each cell is one model with one prompt. Choose its name to open its run.`;
  $("#gate").replaceChildren(gateBadge(answer.gate));
  show($("#head"), answer.html.head);
  show($("#report"), answer.html.report);
  for (const { dataset, textContent, parentElement } of $$("#report [data-key]")) {
    const cell = answer.cells.find(({ run }) => run === dataset.key);
    parentElement.replaceChildren(cell ? el("a", { href: runLink(cell.run), "aria-label": cell.cell }, textContent) : textContent);
  }
  $("#found").hidden = false;
}

offerFiles("/api/runs/matrix/export", ["matrix"]);
loadWhenSound(async () => {
  if (!matrix) throw new Problem({ cause: "this address names no matrix.", fix: "choose one from the list of runs." });
  draw(await call(withQuery("/api/runs/matrix", { matrix })));
});
