// What every panel does: examples, a request on each change, and its input kept over a reload.

import { keep, kept } from "../address.js";
import { call } from "../api.js";
import { $, $$, inWords, live, show } from "../ui.js";
import { fill, read } from "./fields.js";

/**
 * `own` may have: `draw(answer)`, `body()` for keys that no named control holds, `fill(values)` to take those back,
 * and `changed(control)`, which is called when the user edits or, with no control, picks an example.
 */
export function startLesson(form, own = {}) {
  const name = form.dataset.lesson;
  const key = `learn.${name}`;
  const output = $("[data-output]", form);
  const examples = $$("[data-values]", form);
  let chosen = -1;

  async function ask() {
    try {
      const body = { ...read(form), ...own.body?.() };
      keep(key, { chosen, body });
      return await call(`/api/learn/${name}`, body);
    } catch (error) {
      throw inWords(error, form, { probabilities: "Probability" });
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
  const before = kept(key);
  if (before) load(before.chosen, before.body);
  else load(0);
  return edited;
}
