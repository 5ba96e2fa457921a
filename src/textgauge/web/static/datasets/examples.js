// The list of examples, and the explanation that each opens to.

import { call, withQuery } from "../api.js";
import { $, $$, el, live, show } from "../ui.js";
import { address, remember } from "../address.js";
import { fillSelect } from "../controls.js";

const PAGE = 20;
const field = $("#listing").elements;
const dialog = $("#explanation");

let shown; // the answer of /api/datasets/results
let slices = []; // [column, value] of each choice but the first
let listed = { total: 0, examples: [] };
let thenOpen = null; // the place on the coming page of the example to open

const offset = () => Math.max(Number.parseInt(address().offset) || 0, 0);
const baseline = () => (shown.result.baseline === field.system.value ? undefined : shown.result.baseline);
const whose = () => Object.fromEntries(["system", "test_set", "run", "metric"].map((name) => [name, field[name].value]));
const path = (rest, values) =>
  withQuery(`/api/datasets/results/${shown.id}/examples${rest}`, { ...whose(), ...values });
const measuredOf = (system) => shown.measured.filter((own) => own.system === system);
const disable = (button, off) => button.setAttribute("aria-disabled", off); // a disabled button would lose the focus

function choices() {
  const [by, slice] = slices[field.slice.value] ?? [];
  return { ...whose(), order: field.order.value, by, slice };
}

function offerChoices() {
  const given = address();
  const { systems } = shown.result;
  const pairs = (names) => names.map((name) => [name, name]);
  fillSelect(field.system, pairs(systems.map(({ name }) => name)), given.system ?? systems[shown.result.baseline ? 1 : 0].name);
  const system = systems[field.system.selectedIndex];
  for (const key of ["test_set", "run"]) {
    const names = [...new Set(measuredOf(system.name).map((own) => own[key]))].filter((name) => name !== null);
    fillSelect(field[key], pairs(names), given[key] ?? "");
    field[key].parentElement.hidden = !names.length;
  }
  fillSelect(field.metric, pairs(Object.keys(system.scores)), given.metric ?? "");
  const orders = [
    ["worst", "Worst first"],
    ["best", "Best first"],
    baseline() && ["worsened", "Most worsened first"],
    baseline() && ["improved", "Most improved first"],
    ["unscored", "Those not scored"],
    ["file", "As in the file"],
  ];
  fillSelect(field.order, orders.filter(Boolean), given.order ?? "");
  slices = Object.entries(system.slices_by_set?.[field.test_set.value] ?? system.slices).flatMap(([by, groups]) => Object.keys(groups).map((value) => [by, value]));
  const chosen = slices.findIndex(([by, value]) => by === given.by && value === given.slice);
  fillSelect(field.slice, [["", "All examples"], ...slices.map(([by, value], at) => [String(at), `${by}: ${value}`])], String(chosen));
  field.system.parentElement.hidden = systems.length < 2;
  field.slice.parentElement.hidden = !slices.length;
}

function drawList(answer) {
  listed = answer;
  show($("#list"), answer.html);
  const columns = $$("#list th").map(({ textContent }) => textContent);
  for (const cell of $$("#list td")) cell.dataset.column = columns[cell.cellIndex];
  const [first, last] = [offset() + 1, offset() + answer.examples.length].map((each) => each.toLocaleString());
  $("#range").textContent = answer.examples.length ? `${first} to ${last} of ${answer.total.toLocaleString()}. Choose one to see how it was scored.` : "There are no such examples.";
  disable($("#earlier"), offset() === 0);
  disable($("#later"), offset() + PAGE >= answer.total);
  const reasons = Object.entries(answer.unscored).map(([reason, count]) => `${reason} (${count.toLocaleString()})`);
  $("#unscored").hidden = !reasons.length || field.order.value === "unscored";
  $("#unscored span").textContent = `Some examples could not be scored, and come last: ${reasons.join("; ")}.`;
  if (thenOpen !== null && answer.examples.length) open(answer.examples.at(thenOpen).index);
  thenOpen = null;
  offerSteps();
}

const updateList = live(() => call(path("", { ...choices(), offset: offset(), limit: PAGE })), drawList, {
  output: $("#list"),
  problem: $("#examples > .problem"),
  delay: 0,
});

function turnPage(by) {
  remember({ offset: Math.max(offset() + by * PAGE, 0) || null }, !dialog.open);
  updateList();
}

const position = () => listed.examples.findIndex(({ index }) => String(index) === address().example);

function offerSteps() {
  const [previous, next] = $$("[data-step]");
  disable(previous, position() < 0 || offset() + position() === 0);
  disable(next, position() < 0 || offset() + position() + 1 >= listed.total);
}

function explanations() {
  const index = encodeURIComponent(address().example ?? 0);
  const systems = [field.system.value, baseline()].filter(Boolean);
  async function explanation(system) {
    const runs = measuredOf(system).map(({ run }) => run);
    const run = runs.includes(field.run.value) ? field.run.value : runs[0];
    return { system: run === null ? system : `${system}, run ${run}`, ...(await call(path(`/${index}`, { system, run }))) };
  }
  return Promise.all(systems.map(explanation));
}

function drawExplanations(answers) {
  $("#explanation-title").textContent = `Example ${answers[0].example.label}`;
  const columns = answers.map(({ system, html }, at) => {
    const column = el("div", { class: "report" });
    show(column, html);
    column.prepend(el("span", { class: "badge", dir: "auto" }, at ? `Baseline: ${system}` : system));
    return column;
  });
  $(".columns", dialog).replaceChildren(...columns);
}

const updateExplanation = live(explanations, drawExplanations, { output: $(".columns", dialog), problem: $(".problem", dialog), delay: 0 });

function open(index) {
  remember({ example: index }, !dialog.open);
  if (!dialog.open) {
    $(".columns", dialog).replaceChildren();
    $("#explanation-title").textContent = "Example";
    dialog.showModal();
  }
  $("#save-example").href = path(`/${encodeURIComponent(index)}`);
  offerSteps();
  updateExplanation();
}

/** Show a result's examples as the address says. */
export function showExamples(result) {
  shown = result;
  offerChoices();
  updateList();
  if (address().example) open(address().example);
  else dialog.close();
}

function choose() {
  remember({ ...choices(), offset: null }, true);
  showExamples(shown);
}

const onPress = (button, act) => button.addEventListener("click", () => button.ariaDisabled !== "true" && act());

$("#listing").addEventListener("change", choose);
$("#list").addEventListener("click", ({ target }) => {
  const button = target.closest("tr")?.querySelector("[data-key]");
  if (button && (target === button || getSelection().isCollapsed)) open(button.dataset.key);
});
onPress($("#earlier"), () => turnPage(-1));
onPress($("#later"), () => turnPage(1));
onPress($("#close"), () => dialog.close());
onPress($("#unscored button"), () => {
  field.order.value = "unscored";
  choose();
  field.order.focus();
});
for (const button of $$("[data-step]")) {
  onPress(button, () => {
    const step = Number(button.dataset.step);
    const neighbour = listed.examples[position() + step];
    if (neighbour) return open(neighbour.index);
    if (thenOpen !== null) return;
    thenOpen = step > 0 ? 0 : -1;
    turnPage(step);
  });
}
dialog.addEventListener("close", () => {
  if (dialog.open) return; // it has been opened again already
  $$("#list [data-key]")[position()]?.focus();
  remember({ example: null });
});
