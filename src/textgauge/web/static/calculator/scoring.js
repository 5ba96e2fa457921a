// Asking for the scores. A model can take minutes to load, so the other metrics do not wait for it.

import { call } from "../api.js";
import { $$ } from "../ui.js";

const PATIENCE = 800;
const MODELS = $$("[data-model]").map((box) => box.value);
const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));
const score = (body) => call("/api/calculator", body);

let slow = null; // the one request with a model that outlasted our patience: its `asked`, `answer` and `done`

/**
 * Gives the `result`, and whether it is `partial`: without the models' metrics, or null if there are no others.
 * Then `again()` is called once it is worth asking again.
 */
export async function scores(body, again) {
  const metrics = body.metrics.filter((spec) => !MODELS.includes(spec));
  if (metrics.length === body.metrics.length) return { result: await score(body) };
  const asked = JSON.stringify(body);
  if (slow?.done) {
    const late = slow;
    slow = null;
    if (late.asked === asked) return { result: await late.answer };
  }
  if (slow === null) {
    const answer = score(body);
    const result = await Promise.race([answer, pause(PATIENCE)]);
    if (result) return { result };
    slow = { asked, answer, done: false };
    Promise.allSettled([answer]).then(() => {
      slow.done = true;
      again();
    });
  }
  return { result: metrics.length ? await score({ ...body, metrics }) : null, partial: true };
}
