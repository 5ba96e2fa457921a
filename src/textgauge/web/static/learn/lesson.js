// What every panel does: examples, a request on each change, and its input kept over a reload.

import { keep, kept } from "../address.js";
import { call } from "../api.js";
import { offerOwnInput } from "../own-input.js";
import { $, $$, inWords, live, show } from "../ui.js";
import { fill, read } from "./fields.js";

/**
 * `own` may have: `draw(answer)`, `body()` for keys that no named control holds, `fill(values)` to take those back,
 * `check()` to refuse them, and `changed(control)`, which is called when the user edits or, with no control, picks
 * an example. If that returns true, the edit has dropped some earlier input, which is then set aside.
 */
export function startLesson(form, own = {}) {
  const name = form.dataset.lesson;
  const key = `learn.${name}`;
  const output = $("[data-output]", form);
  const examples = $$("[data-values]", form);
  let chosen = -1;
  let input; // as it last stood
  const setAside = offerOwnInput(`${key}.own`, $(".own", form), "Bring back my own input", {
    own: () => (chosen < 0 ? input : null),
    restore(values) {
      load(-1, values);
      own.changed?.();
      $("[name]", form).focus();
    },
  });

  async function ask() {
    try {
      own.check?.();
      return await call(`/api/learn/${name}`, { ...read(form), ...own.body?.() });
    } catch (error) {
      throw inWords(error, form, { probabilities: "Probability" });
    }
  }
  const draw = own.draw ?? ((answer) => show(output, answer.html));
  const update = live(ask, draw, { output, problem: $(".problem", form) });

  function mark(index) {
    chosen = index;
    input = { ...read(form, true), ...own.body?.() };
    keep(key, { chosen, body: input });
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
    if (own.changed?.(control) === true) setAside();
    mark(-1);
    update();
  }

  examples.forEach((button, index) =>
    button.addEventListener("click", () => {
      setAside();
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
