// What is shown lives in the address, so that reload and Back work.

import { withQuery } from "../api.js";

export const address = () => Object.fromEntries(new URLSearchParams(location.search));

/** Change some of it. With `step`, Back returns to what was shown before. */
export function remember(changes, step = false) {
  const next = withQuery(location.pathname, { ...address(), ...changes });
  if (next !== location.pathname + location.search) history[step ? "pushState" : "replaceState"](null, "", next);
}
