// Asking for the scores. A model can take minutes to load, or fail, and the other metrics do not depend on it.

import { NoAnswer, call } from "../api.js";
import { $$ } from "../ui.js";
import { withMetrics } from "./form.js";

const PATIENCE = 800;
const MODELS = $$("[data-model]").map((box) => box.value);
const pause = (time) => new Promise((resolve) => setTimeout(resolve, time));
const score = (body, metrics) => call("/api/calculator", withMetrics(body, metrics));
const without = (body, specs) => body.metrics.filter((spec) => !specs.includes(spec));

let slow = null; // the one request with a model that outlasted our patience: its `asked`, `answer` and `done`

/** The `result` of the metrics that work, and the `failures` of the models that do not. */
async function scoreWithModels(body) {
  let refusal;
  try {
    return { result: await score(body, body.metrics) };
  } catch (error) {
    if (error instanceof NoAnswer) throw error;
    refusal = error;
  }
  const others = without(body, MODELS);
  const models = without(body, others);
  let result = others.length ? await score(body, others) : null; // this throws if the input is at fault
  if (models.length === 1) return { result, failures: [{ spec: models[0], error: refusal }] };
  const failures = [];
  for (const [index, spec] of models.entries()) {
    try {
      result = await score(body, without(body, [...failures.map((failure) => failure.spec), ...models.slice(index + 1)]));
    } catch (error) {
      failures.push({ spec, error });
    }
  }
  return { result, failures };
}

/**
 * Gives the `result`, the models' `failures`, and whether it is `partial`: still without the models' metrics.
 * Then `again()` is called once it is worth asking again. The result is null if no metric is left.
 */
export async function scores(body, again) {
  const others = without(body, MODELS);
  if (others.length === body.metrics.length) return { result: await score(body, others) };
  const asked = JSON.stringify(body);
  if (slow?.done) {
    const late = slow;
    slow = null;
    if (late.asked === asked) return late.answer;
  }
  if (slow === null) {
    const answer = scoreWithModels(body);
    const prompt = await Promise.race([answer, pause(PATIENCE)]);
    if (prompt) return prompt;
    slow = { asked, answer, done: false };
    Promise.allSettled([answer]).then(() => {
      slow.done = true;
      again();
    });
  }
  return { result: others.length ? await score(body, others) : null, partial: true };
}
