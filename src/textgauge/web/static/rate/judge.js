// Start, follow and stop the judge.

import { withQuery } from "../api.js";
import { $, attempt, el, counted } from "../ui.js";
import { confirmed } from "./confirm.js";
import { measure, unit } from "./words.js";

const STATES = {
  running: "The judge is at work. You can leave this page; it goes on, also after a restart.",
  stopped: "The judge has stopped. What it has answered is kept.",
  failed: "The judge could not go on. What it has answered is kept.",
  done: "The judge has finished.",
};

function progress(run, task, own) {
  const stage = (name, { n, n_done: done, n_failed: failed }, what) => [
    n > 0 && measure(name, done, n),
    failed > 0 && el("p", { class: "notice" }, `${what} ${counted(failed, unit(task))}. A failure is left out, and never counts as a score.`),
  ];
  const reasons = Object.entries(run.reasons).map(([reason, count]) => el("li", {}, `${count} × ${reason}`));
  return [
    own && run.error && el("p", { class: "problem text" }, run.error),
    ...stage("Asked", run.rating, "It failed on"),
    ...stage("Probed for biases", run.audit, "Some probes failed on"),
    reasons.length > 0 && el("ul", { class: "notes", "aria-label": "Why it failed" }, reasons),
  ].filter(Boolean);
}

function action(run) {
  if (!run || run.state === "running") return "Run the judge";
  if (run.state !== "done") return "Go on";
  return run.rating.n_failed + run.audit.n_failed ? "Try the failures again" : "Run on what is left";
}

/** Returns the function that draws the study's progress. */
export function judgePanel(study, change) {
  let first = true;
  const send = (busy, ...request) => attempt(() => change(...request), { busy, problem: $("#judge-problem") });
  const start = (busy, afresh) => send(busy, "/api/rate/judge", { study, audit: $("#audit").valueAsNumber, afresh });

  $("#run")?.addEventListener("submit", (event) => {
    event.preventDefault();
    if ($("#go").ariaDisabled !== "true") start($("#go"), false);
  });
  $("#afresh")?.addEventListener("click", async () => {
    const consequence = "Its answers so far are forgotten, and every item is asked about again. The raters' answers stay.";
    if ($("#run").reportValidity() && (await confirmed("Start the judge afresh?", consequence, "Start afresh"))) start($("#afresh"), true);
  });
  // A button of its own, away from the one that starts it, so that a double click cannot do both.
  $("#stop").addEventListener("click", async () => {
    await send($("#stop"), withQuery("/api/rate/judge", { study }), undefined, "DELETE");
    $("#go").focus();
  });

  return ({ task, n, judge: { run, calls, warnings, models } }) => {
    const own = run?.judge === models.join(" + ") ? run : null;
    const state = run ? STATES[run.state] + (own ? "" : ` That was another model: ${run.judge}.`) : "";
    if ($("#judge-state").textContent !== state) $("#judge-state").textContent = state;
    $("#judge-progress").replaceChildren(...(run ? progress(run, task, own) : []));
    if (!$("#run")) return;
    if (first) $("#audit").value = own ? own.audit.n : Math.min($("#audit").valueAsNumber, n);
    first = false;
    const running = own?.state === "running";
    $("#stop").hidden = !running;
    $("#afresh").hidden = running || !own?.rating.n_done;
    $("#go").ariaDisabled = running; // not disabled, which would lose the focus
    $("#audit").disabled = running;
    $("#go").textContent = action(own);
    $("#go").classList.toggle("primary", !running && own?.state !== "done");
    $("#calls").textContent = `Each of the ${counted(n, unit(task))} takes ${counted(calls.rating, "call")} to the model, and each that is probed up to ${calls.audit} more. They are drawn at random; 0 means no probes.`;
    $("#judge-warnings").hidden = !warnings.length;
    $("#judge-warnings").replaceChildren(...warnings.map((text) => el("li", {}, text)));
  };
}
