// One candidate against one reference, opened down to the words that matched.

import { call } from "../api.js";
import { $, el, live, show } from "../ui.js";

const [metric, candidate, reference] = ["metric", "candidate", "reference"].map((name) => $(`#pick-${name}`));
const ALL = "all";
const AVERAGE = "average";
let result;
let metricName;

const explain = live(
  () =>
    call("/api/calculator/explain", {
      metric: metric.value,
      candidate: result.candidates[candidate.value - 1],
      references: [ALL, AVERAGE].includes(reference.value) ? result.references : [result.references[reference.value - 1]],
      average: reference.value === AVERAGE,
      data: false,
    }),
  (answer) => show($("#explanation"), answer.html),
  { output: $("#explanation"), problem: $("#explain-problem"), delay: 0 },
);

function offer(select, options) {
  const { value } = select;
  select.replaceChildren(...options.map(([value, text]) => el("option", { value }, text)));
  if (options.some((each) => String(each[0]) === value)) select.value = value;
  select.closest("label").hidden = options.length < 2 && select !== metric;
}

const numbered = (texts, noun) => texts.map((_, index) => [index + 1, `${noun} ${index + 1}`]);
const bare = (name) => name.split(" (")[0];
let isOwnChoice = false;

/** Until the user picks a reference, show what the score came from. */
function update() {
  const row = result.rows.find((each) => each.metric === metric.value && each.candidate === Number(candidate.value));
  const joined = result.mode === "average" ? [AVERAGE, "Their average"] : [ALL, "All together"];
  offer(reference, [...(row.reference === null ? [joined] : []), ...numbered(result.references, "Reference")]);
  if (!isOwnChoice) reference.value = row.reference ?? joined[0];
  explain();
}

$("#picker").addEventListener("change", (event) => {
  isOwnChoice = event.target === reference;
  metricName = bare(metric.selectedOptions[0].text);
  update();
});

export function showMatches(newResult, names) {
  result = newResult;
  $("#matches-card").hidden = !Object.keys(names).length;
  if ($("#matches-card").hidden) return;
  offer(metric, Object.entries(names));
  // A changed setting changes a metric's spec, and a slow model's metric is missing for a while. Its name stays.
  metric.selectedIndex = Math.max(Object.values(names).map(bare).indexOf(metricName), 0);
  offer(candidate, numbered(result.candidates, "Candidate"));
  update();
}

export function openRow(index) {
  const row = result.rows[index];
  if (!(row.metric in result.html.names)) return ($(`#claims [data-candidate="${row.candidate}"]`) ?? $("#summary-title")).focus();
  metric.value = row.metric;
  metricName = bare(metric.selectedOptions[0].text);
  candidate.value = row.candidate;
  isOwnChoice = result.mode === "individual";
  if (isOwnChoice) reference.value = row.reference;
  update();
  $("#matches-title").focus();
}
