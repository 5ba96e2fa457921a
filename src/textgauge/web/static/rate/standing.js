// Where a rater stands: how much is done, and whether it is saved.

import { $, el, showProblem } from "../ui.js";

const answers = (number) => (number === 1 ? "1 answer is" : `${number} answers are`);

function say(target, text) {
  if (target.textContent !== text) target.textContent = text; // or a screen reader would repeat it
  target.hidden = !text;
}

export function drawSaving({ waiting, trouble, durable }, anyAnswer) {
  const [text, kind] = trouble ? ["Not saved yet", "bad"] : waiting.size ? ["Saving…", ""] : [anyAnswer ? "Saved" : "", "good"];
  say($("#saved"), text);
  $("#saved").className = `badge ${kind}`;
  const kept = `${answers(waiting.size)} kept ${durable ? "in this browser" : "as long as this page stays open"}`;
  const gone = trouble?.status === 404;
  if (gone) showProblem($("#problem"), trouble);
  const away = gone ? `${kept}, and will be sent if you open a new link here.` : `The server cannot be reached. ${kept}, and will be sent when it is back. You can go on.`;
  say($("#away"), trouble ? away : "");
}

export function drawProgress(done, all) {
  Object.assign($("#progress"), { max: all || 1, value: done });
  $("#count").textContent = `${done} of ${all} done`;
}

export function drawEnd(all, left, unsent) {
  const [heading, text] = !all
    ? ["There is nothing for you to rate", "The organiser may give you items later."]
    : left
      ? [`${left} of ${all} still to do`, "Choose Next to go to the first that you skipped."]
      : unsent
        ? ["Nearly done", "Keep this page open until your last answers are saved."]
        : ["All done. Thank you!", "Every answer is saved. You can still go back and change one."];
  say($("#finished h2"), heading);
  say($("#finished p"), text);
}

/** A button for each item. They are kept between drawings, and so is the focus on one. */
export function drawJumps(states, current, onJump) {
  const jumps = $("#jumps");
  if (!jumps.children.length) states.forEach((_, at) => jumps.append(el("button", { type: "button", onclick: () => onJump(at) }, String(at + 1))));
  [...jumps.children].forEach((button, at) => {
    Object.assign(button, { ariaLabel: `Item ${at + 1}, ${states[at]}`, ariaCurrent: at === current ? "step" : null });
    button.dataset.state = states[at];
  });
}
