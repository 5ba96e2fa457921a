// One study: its tabs, kept up to date while raters and the judge work.

import { call, withQuery } from "../api.js";
import { $, $$, attempt, el, onRow, save, show, showProblem, tabs, counted } from "../ui.js";
import { confirmed } from "./confirm.js";
import { judgePanel } from "./judge.js";
import { ratersPanel } from "./raters.js";
import { TASKS, describeImport, unit } from "./words.js";

const address = new URL(location);
const study = address.searchParams.get("study");
const POLL = 2000;
let status;
let changes = 0; // made from this page: an answer to a poll that began before one is out of date

/** Send a change whose answer is the study's progress. */
async function change(...request) {
  const answer = await call(...request);
  changes += 1;
  draw(answer);
}

const panels = $("#raters") ? [ratersPanel(study, change), judgePanel(study, change)] : [];

/** The reader's place in the tables stays as the numbers change. */
function redraw(output, html) {
  const before = $$(".scroll", output).map((table) => [table.scrollLeft, table.scrollTop, table === document.activeElement]);
  show(output, html);
  $$(".scroll", output).forEach((table, at) => {
    const [left, top, hadFocus] = before[at] ?? [0, 0];
    table.scrollTo(left, top);
    if (hadFocus) table.focus({ preventScroll: true });
  });
}

/** A function that brings one result up to date, if it is in view. The slower it is, the less often it is asked for. */
function result(section) {
  const [[output, whole], problem] = [$$(".report", section), $(".problem", section)];
  let shown, drawn;
  let notBefore = 0;
  return async function update() {
    const revision = status.revision ?? 0;
    if (performance.now() < notBefore || shown === revision || section.closest("[hidden]")) return;
    const began = performance.now();
    notBefore = Infinity;
    try {
      const { html, brief, waiting } = await call(withQuery("/api/rate/results", { study, part: section.dataset.part }));
      if (waiting) output.replaceChildren(el("p", { class: "waiting" }, waiting));
      else if (html !== drawn) {
        redraw(output, brief ?? html);
        redraw(whole, brief ? html : "");
      }
      whole.parentElement.hidden = !brief;
      [shown, drawn] = [revision, html];
      showProblem(problem, null);
    } catch (error) {
      showProblem(problem, error);
    }
    for (const report of [output, whole]) report.classList.toggle("stale", shown !== revision);
    notBefore = performance.now() + (performance.now() - began);
  };
}

const results = $$("[data-part]").map(result);

function draw(answer) {
  if (status?.revision !== answer.revision) showProblem($("#export-problem"), null); // there may be more to export now
  status = answer;
  const { task } = status;
  $("#about").textContent = task
    ? [TASKS[task], counted(status.n, unit(task)), status.systems.length && counted(status.systems.length, "system"), `${status.rubric} rubric`].filter(Boolean).join(" · ")
    : describeImport(status);
  const has = { scores: task === "score" || status.n_ratings > 0, picks: task === "pick" || status.n_votes > 0 };
  for (const each of $$("[data-part=summary], [data-table=ratings]")) each.hidden = !has.scores;
  for (const each of $$("[data-part=ranking], [data-table=votes]")) each.hidden = !has.picks;
  for (const update of [...panels, ...results]) update(status);
}

async function poll() {
  if (!document.hidden || !status) {
    const before = changes;
    try {
      const answer = await call(withQuery("/api/rate/study", { study }));
      if (before === changes) draw(answer);
      showProblem($("#problem"), null);
    } catch (error) {
      showProblem($("#problem"), error);
      if (error.status === 404) return;
    }
  }
  if (status?.task !== null) setTimeout(poll, POLL);
}

const wanted = address.searchParams.get("tab");
const choose = tabs($("[role=tablist]"), (panel) => {
  address.searchParams.set("tab", panel);
  history.replaceState(null, "", address);
  if (status) results.forEach((update) => update());
});
choose(wanted);

for (const section of $$("[data-part=misjudged]")) {
  async function open(key) {
    const [item, system_a, system_b] = JSON.parse(key);
    const { html } = await call(withQuery("/api/rate/item", { study, item, system_a, system_b }));
    $("#rated-name").textContent = `Item ${item}`;
    show($("#rated .report"), html);
    $("#rated").showModal();
  }
  onRow(section, (key, button) => attempt(() => open(key), { busy: button, problem: $(".problem", section) }));
}

for (const button of $$("[data-format]")) {
  const [{ table }, { format }] = [button.closest("[data-table]").dataset, button.dataset];
  const [route, query] = table === "report" ? ["results/export", { format }] : ["export", { table, format }];
  const path = withQuery(`/api/rate/${route}`, { study, ...query });
  button.addEventListener("click", () => attempt(() => save(path), { busy: button, problem: $("#export-problem") }));
}

$("#remove").addEventListener("click", async () => {
  if (!(await confirmed(`Delete “${study}”?`, "Its items, links and answers go with it. This cannot be undone.", "Delete"))) return;
  const remove = async () => {
    await call(withQuery("/api/rate/study", { study }), undefined, "DELETE");
    location.replace("/rate");
  };
  attempt(remove, { problem: $("#export-problem") });
});

poll();
