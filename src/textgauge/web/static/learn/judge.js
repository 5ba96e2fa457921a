// The judge's panel. The prompt follows every keystroke; a call is made only after a pause, and once for a prompt.

import { keep, kept } from "../address.js";
import { call } from "../api.js";
import { $, copy, el, inWords, show, showProblem } from "../ui.js";
import { read } from "./fields.js";
import { startLesson } from "./lesson.js";

const PAUSE = 1500;
const MOST_KEPT = 50;
const AUTOMATIC = "learn.automatic";

function startGrading(form, area) {
  const output = $(".report", area);
  const automatic = $("input", area);
  const grades = new Map(); // by the request's body
  const asked = () => JSON.stringify(read(form));
  let timer;
  let running = false;
  let waiting = false;
  let underWay;

  /** Only the grade of the texts as they now stand is ever shown. */
  function draw(grade = grades.get(asked())) {
    const note = running ? "Waiting for the judge…" : "Not graded yet.";
    $("[data-cancel]", area).hidden = !running;
    if (grade) show(output, grade.html);
    else if (output.textContent !== note) output.replaceChildren(el("p", { class: "muted" }, note));
  }

  async function grade() {
    clearTimeout(timer);
    const body = asked();
    if (grades.has(body) || running === body) return draw();
    if (running) return (waiting = true);
    running = body;
    underWay = new AbortController();
    draw();
    let answer, refusal = null;
    try {
      answer = await call("/api/learn/grade", JSON.parse(body), "POST", underWay.signal);
      if (answer.scored) grades.set(body, answer); // a failure may be tried again
      if (grades.size > MOST_KEPT) grades.delete(grades.keys().next().value);
    } catch (error) {
      // The prompt's own request reports bad input.
      refusal = error.status === 422 || underWay.signal.aborted ? null : inWords(error, form);
    }
    running = false;
    const current = body === asked();
    showProblem($(".problem", area), current ? refusal : null);
    draw(current ? answer : undefined);
    if (waiting) {
      waiting = false;
      grade();
    }
  }

  $("button", area).addEventListener("click", grade);
  $("[data-cancel]", area).addEventListener("click", () => {
    clearTimeout(timer);
    waiting = false;
    underWay.abort();
    $("button", area).focus();
  });
  automatic.checked = kept(AUTOMATIC) ?? true;
  automatic.addEventListener("change", () => {
    clearTimeout(timer);
    waiting = false;
    keep(AUTOMATIC, automatic.checked);
  });
  draw();
  return () => {
    clearTimeout(timer);
    waiting = false;
    showProblem($(".problem", area), null);
    draw();
    if (automatic.checked && form.elements.response.value.trim()) timer = setTimeout(grade, PAUSE);
  };
}

export function startJudge(form) {
  const changed = $("#grading") ? startGrading(form, $("#grading")) : undefined;
  startLesson(form, { draw: (answer) => ($("#prompt").textContent = answer.prompt), changed });
  $("[data-copy]", form).addEventListener("click", () => copy($("#prompt").textContent));
}
