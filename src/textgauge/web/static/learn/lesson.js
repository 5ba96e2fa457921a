// What every panel does: examples, a request on each change, and its input kept over a reload.

import { call } from "../api.js";
import { $, $$, live, show } from "../ui.js";
import { fill, inWords, read } from "./fields.js";

export function recall(key) {
  try {
    return JSON.parse(sessionStorage.getItem(key));
  } catch {
    return null; // storage is blocked
  }
}

export function remember(key, state) {
  try {
    sessionStorage.setItem(key, JSON.stringify(state));
  } catch {} // then a reload starts from the first example
}

/**
 * `own` may have: `draw(answer)`, `body()` for keys that no named control holds, `fill(values)` to take those back,
 * and `changed(control)`, which is called when the user edits or, with no control, picks an example.
 */
export function startLesson(form, own = {}) {
  const name = form.dataset.lesson;
  const key = `textgauge.learn.${name}`;
  const output = $("[data-output]", form);
  const examples = $$("[data-values]", form);
  let chosen = -1;

  async function ask() {
    try {
      const body = { ...read(form), ...own.body?.() };
      remember(key, { chosen, body });
      return await call(`/api/learn/${name}`, body);
    } catch (error) {
      throw inWords(error, form);
    }
  }
  const draw = own.draw ?? ((answer) => show(output, answer.html));
  const update = live(ask, draw, { output, problem: $(".problem", form) });

  function mark(index) {
    chosen = index;
    examples.forEach((button, at) => button.setAttribute("aria-pressed", at === index));
    const point = examples[index]?.dataset.point ?? "Your own example.";
    if ($(".point", form).textContent !== point) $(".point", form).textContent = point;
  }

  function load(index, values = JSON.parse(examples[index].dataset.values)) {
    fill(form, values);
    own.fill?.(values);
    mark(index);
    update();
  }

  function edited(control) {
    own.changed?.(control);
    mark(-1);
    update();
  }

  examples.forEach((button, index) =>
    button.addEventListener("click", () => {
      load(index);
      own.changed?.();
    }),
  );
  form.addEventListener("input", (event) => event.target.name && edited(event.target));
  form.addEventListener("submit", (event) => event.preventDefault());
  const kept = recall(key);
  if (kept) load(kept.chosen, kept.body);
  else load(0);
  return edited;
}
