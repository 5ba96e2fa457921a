// What a page keeps over a reload: what is shown, in the address, and what was typed, in the browser tab.

import { withQuery } from "./api.js";

export const address = () => Object.fromEntries(new URLSearchParams(location.search));

/** Change some of it. With `step`, Back returns to what was shown before. */
export function remember(changes, step = false) {
  const next = withQuery(location.pathname, { ...address(), ...changes });
  if (next !== location.pathname + location.search) history[step ? "pushState" : "replaceState"](null, "", next);
}

/** What `keep` was last given under this key, or null. */
export function kept(key) {
  try {
    return JSON.parse(sessionStorage.getItem(`textgauge.${key}`));
  } catch {
    return null; // storage is blocked
  }
}

export function keep(key, state) {
  try {
    sessionStorage.setItem(`textgauge.${key}`, JSON.stringify(state));
  } catch {} // then a reload starts afresh
}
