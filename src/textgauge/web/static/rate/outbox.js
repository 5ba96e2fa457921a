// Answers on their way to the server. They go one at a time, in order, and stay in the browser until they are saved.

import { Problem, call } from "../api.js";

const FIRST_WAIT = 400;
const LONGEST_WAIT = 4000;
const PATIENCE = 8000; // a connection can hang without failing

/** A browser may refuse storage; the answers then last as long as the page. */
export function stored(work) {
  try {
    return work(localStorage);
  } catch {
    return undefined;
  }
}

export class Outbox {
  waiting = new Map(); // by item and criterion, so a changed answer takes the place of one that is not sent yet
  trouble = null; // why sending fails
  durable = true; // whether the waiting answers would outlast the page
  #sending = false;
  #wake = () => {};

  /** `id` is the rater's own, and outlasts a link. `onRefusal` gets an answer that the server will never take. */
  constructor(path, id, { onChange, onRefusal }) {
    Object.assign(this, { path, prefix: `textgauge.answer.${id}.`, onChange, onRefusal });
    // An entry for each answer, so that two tabs do not write over each other's.
    const kept = stored((all) => Object.keys(all).filter((key) => key.startsWith(this.prefix)).map((key) => [key, JSON.parse(all[key])]));
    this.waiting = new Map((kept ?? []).sort(([, a], [, b]) => a.time - b.time));
    addEventListener("online", () => this.#wake());
    addEventListener("storage", ({ key, newValue }) => {
      if (newValue && this.waiting.has(key)) this.waiting.set(key, JSON.parse(newValue)); // changed in another tab
    });
  }

  add(number, criterion, value) {
    const [key, answer] = [`${this.prefix}${number}.${criterion}`, { number, criterion, value, time: Date.now() }];
    this.waiting.set(key, answer);
    this.durable = stored((all) => (all.setItem(key, JSON.stringify(answer)), true)) ?? false;
    this.onChange();
    this.send();
  }

  has(number) {
    return [...this.waiting.values()].some((answer) => answer.number === number);
  }

  async send() {
    if (this.#sending) return;
    this.#sending = true;
    for (let wait = FIRST_WAIT; this.waiting.size; ) {
      const [key, answer] = this.waiting.entries().next().value;
      this.trouble = await this.#put(answer);
      if (this.trouble?.status === 422 || this.trouble?.place === "item") { // the item may have been deleted
        this.onRefusal(answer, this.trouble);
        this.trouble = null;
      }
      if (!this.trouble) this.#forget(key, answer);
      this.onChange();
      if (this.trouble?.status === 404) break; // the link is gone; the answers wait for its successor
      if (this.trouble) await new Promise((resolve) => setTimeout((this.#wake = resolve), wait));
      wait = this.trouble ? Math.min(2 * wait, LONGEST_WAIT) : FIRST_WAIT;
    }
    this.#sending = false;
  }

  /** The problem, or null once it is saved. A slow request is waited for: another could overtake it. */
  async #put({ number, criterion, value }) {
    const timer = setTimeout(() => {
      this.trouble = new Problem({ cause: "the server does not answer." });
      this.onChange();
    }, PATIENCE);
    try {
      await call(`${this.path}/items/${number}`, { answers: { [criterion]: value } }, "PUT");
      return null;
    } catch (error) {
      return error;
    } finally {
      clearTimeout(timer);
    }
  }

  #forget(key, answer) {
    if (this.waiting.get(key) !== answer) return; // it was changed on the way
    this.waiting.delete(key);
    stored((all) => all[key] === JSON.stringify(answer) && all.removeItem(key));
  }
}
