// The Feedback page.

import { call, withQuery } from "../api.js";
import { $, $$, attempt, el, live, save, show, showProblem, tabs, toast } from "../ui.js";
import { chosen, fill, form, inPageWords, query, showDates } from "./filters.js";
import { giveExits, showCommand, takeImports } from "./in-and-out.js";

const BY = ["day", "version", "tag", "model"];
const reportPath = (format) => withQuery(`/api/feedback/report${format ? "/export" : ""}`, { ...query(), by: BY, format });

function draw({ html }) {
  for (const target of $$("[data-html]")) show(target, html[target.dataset.html]);
}

const update = live(() => call(reportPath()).catch(inPageWords), draw, { output: $("#output"), problem: $("#report-problem") });

const firstTab = location.hash.slice(5);
const chooseTab = tabs($("[role=tablist]"), (panel) => {
  history.replaceState(null, "", `${location.pathname}${location.search}${panel === "time" ? "" : `#tab=${panel}`}`);
});
chooseTab(firstTab);

const DIRECTIONS = "/api/feedback/directions";
let declared = []; // the outcomes of the user's own whose direction the store keeps

function showDirections({ directions }) {
  declared = Object.keys(directions).filter((name) => !["thumbs", "rating"].includes(name));
  const words = Object.entries(directions).map(([name, higher]) => `${name} (${higher ? "higher" : "lower"})`);
  $("#declared").textContent = `Kept: ${words.join(", ")}.`;
  $("#undeclare").hidden = !declared.length;
}

/** What was said of another selection, or of the store as it was, no longer holds. */
function forgetNotices() {
  for (const problem of [$("#problem"), $("#exits .problem")]) showProblem(problem, null);
  $("#given").replaceChildren();
}

async function load() {
  const [names, directions] = await Promise.all([call("/api/feedback/names"), call(DIRECTIONS)]);
  forgetNotices();
  showDirections(directions);
  $("#empty").hidden = !names.empty;
  $("#board").hidden = $("#exits").hidden = names.empty;
  fill(names);
  if (!names.empty) update();
}

const reload = (work = load) => attempt(work, { problem: $("#problem") });

function go(values) {
  const address = withQuery(location.pathname, values);
  if (address !== location.pathname + location.search) history.pushState(null, "", address + location.hash);
}

function changed() {
  forgetNotices();
  showDates();
  go(chosen());
  update();
}

async function declare(body) {
  const { higher_is_better, lower_is_better, ...rest } = chosen();
  await call(DIRECTIONS, body ?? { higher_is_better, lower_is_better });
  go(rest);
  await load();
}

$("#declare").addEventListener("click", () => reload(() => declare()));
$("#undeclare").addEventListener("click", () => reload(() => declare({ no_direction: declared })));
$("#board").addEventListener("change", (event) => {
  const { name, value, checked } = event.target;
  const opposite = { higher_is_better: "lower_is_better", lower_is_better: "higher_is_better" }[name];
  for (const box of opposite && checked ? $$(`[name=${opposite}]`) : []) box.checked &&= box.value !== value;
  changed();
});
form.addEventListener("submit", (event) => event.preventDefault());
addEventListener("popstate", () => {
  chooseTab(location.hash.slice(5));
  reload();
});
$("#clear").addEventListener("click", () => {
  go({});
  reload();
});
for (const button of $$(".refresh")) {
  button.addEventListener("click", () => reload(async () => {
    await load();
    if (!$("#empty").hidden) toast("Nothing has arrived yet.");
    else if (button.closest("#empty")) $("#report-title").focus();
  }));
}
for (const button of $$("[data-recent]")) {
  button.addEventListener("click", () => {
    form.elements.recent.value = button.dataset.recent;
    changed();
  });
}
for (const button of $$("[data-format]")) {
  button.addEventListener("click", () => attempt(() => save(reportPath(button.dataset.format)).catch(inPageWords), { busy: button, problem: $("#report-problem") }));
}

$("#zones").append(...Intl.supportedValuesOf("timeZone").map((value) => el("option", { value })));
showCommand();
giveExits();
takeImports(async (answer) => {
  await load();
  toast($("#imported").textContent);
  if (!answer.warnings.length) $("#report-title").focus(); // otherwise the warnings stay in view
});
reload();
