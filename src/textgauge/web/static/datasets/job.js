// Scoring, with how far it has come and a way to stop it.

import { call } from "../api.js";
import { $ } from "../ui.js";

const POLL = 700;
let current = null; // the address of the job that is under way

const stop = () => current && fetch(current, { method: "DELETE", keepalive: true }).catch(() => {});

async function follow(path) {
  if (current !== path) return;
  const { done } = await call(path).catch(() => ({}));
  if (current !== path) return;
  $("#working").hidden = false;
  $("#stop").hidden = done == null;
  $("#working span").textContent = done == null ? "Waiting for its turn" : done < 1 ? "Scoring" : "Working out the intervals";
  if (done > 0 && done < 1) $("#working progress").value = done;
  else $("#working progress").removeAttribute("value");
  setTimeout(follow, POLL, path);
}

/** The answer of /api/datasets/results. */
export async function scored(request) {
  const job = crypto.getRandomValues(new Uint32Array(2)).join("-");
  current = `/api/datasets/jobs/${job}`;
  setTimeout(follow, POLL, current);
  try {
    return await call(`/api/datasets/results?job=${job}`, request);
  } finally {
    current = null;
    if (document.activeElement === $("#stop")) $("#score").focus();
    $("#working").hidden = true;
  }
}

$("#stop").addEventListener("click", stop);
$("#reset").addEventListener("click", stop);
addEventListener("pagehide", stop);
