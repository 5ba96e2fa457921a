// What a user typed, set aside when an example takes its place. It outlasts a reload and any number of examples.

import { keep, kept } from "./address.js";
import { el } from "./ui.js";

/**
 * Offers in `place` to bring back what was set aside, and returns the function that sets the present input aside.
 * `own()` gives that input, or null if it is only an example. `restore(input)` puts one back.
 */
export function offerOwnInput(key, place, words, { own, restore }) {
  let inputs = kept(key) ?? [];

  function change(changed) {
    inputs = changed;
    keep(key, inputs);
    const link = (input, text) => el("button", { type: "button", class: "link", onclick: () => bringBack(input) }, text);
    const earlier = inputs.slice(1).flatMap((input, index) => [index ? ", " : ", or from before that: ", link(input, `version ${inputs.length - 1 - index}`)]);
    place.replaceChildren(...(inputs.length ? [link(inputs[0], words), ...earlier] : []));
    place.hidden = !inputs.length;
  }

  const without = (input) => inputs.filter((other) => JSON.stringify(other) !== JSON.stringify(input));

  function setAside(input = own()) {
    if (input) change([input, ...without(input)]);
  }

  function bringBack(input) {
    setAside();
    change(without(input));
    restore(input);
  }

  change(inputs);
  return setAside;
}
