// One candidate against one reference, opened down to the words that matched.

import { call } from "../api.js";
import { $, el, live, show } from "../ui.js";

const [metric, candidate, reference] = ["metric", "candidate", "reference"].map((name) => $(`#pick-${name}`));
const ALL = "all";
let result;

const explain = live(
  () =>
    call("/api/calculator/explain", {
      metric: metric.value,
      candidate: result.candidates[candidate.value - 1],
      references: reference.value === ALL ? result.references : [result.references[reference.value - 1]],
      data: false,
    }),
  (answer) => show($("#explanation"), answer.html),
  { output: $("#explanation"), problem: $("#explain-problem"), delay: 0 },
);

function offer(select, options) {
  const [value, index] = [select.value, select.selectedIndex];
  select.replaceChildren(...options.map(([value, text]) => el("option", { value }, text)));
  // A changed setting changes a metric's spec, but not its place in the list.
  if (options.some((each) => String(each[0]) === value)) select.value = value;
  else select.selectedIndex = Math.max(Math.min(index, options.length - 1), 0);
  select.closest("label").hidden = options.length < 2 && select !== metric;
}

const numbered = (texts, noun) => texts.map((_, index) => [index + 1, `${noun} ${index + 1}`]);
let isOwnChoice = false;

/** Until the user picks a reference, show the one that the score came from. */
function update() {
  const row = result.rows.find((each) => each.metric === metric.value && each.candidate === Number(candidate.value));
  const isJoined = result.mode === "best" && row.reference === null;
  offer(reference, [...numbered(result.references, "Reference"), ...(isJoined ? [[ALL, "All together"]] : [])]);
  if (!isOwnChoice) reference.value = isJoined ? ALL : (row.reference ?? 1);
  explain();
}

$("#picker").addEventListener("change", (event) => {
  isOwnChoice = event.target === reference;
  update();
});

export function showMatches(newResult) {
  result = newResult;
  offer(metric, result.html.tiles.map((tile) => [tile.settings, tile.name]));
  offer(candidate, numbered(result.candidates, "Candidate"));
  update();
}

export function openRow(index) {
  const row = result.rows[index];
  metric.value = row.metric;
  candidate.value = row.candidate;
  isOwnChoice = result.mode === "individual";
  if (isOwnChoice) reference.value = row.reference;
  update();
  $("#matches-title").focus();
}
