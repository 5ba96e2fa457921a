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

/** Devices' clocks differ, so only the time that has passed is taken from this one. */
export function clockFrom(start) {
  const [date, ticks] = [Date.now(), performance.now()];
  let latest = start;
  // The date may be set back, and the ticks stand still while the device sleeps.
  return () => (latest = Math.max(latest + 0.01, start + Date.now() - date, start + performance.now() - ticks));
}

export class Outbox {
  waiting = new Map(); // by item and criterion, so a changed answer takes the place of one that is not sent yet
  trouble = null; // why sending fails
  durable = true; // whether the waiting answers would outlast the page
  #sending = false;
  #wake = () => {};

  /**
   * `id` is the rater's own, and outlasts a link. `serverTime` reads the server's clock. `onRefusal` gets an answer that the
   * server will never take, and `onLater` the one that the rater has since given elsewhere.
   */
  constructor(path, { id, serverTime }, { onChange, onRefusal, onLater }) {
    Object.assign(this, { path, prefix: `textgauge.answer.${id}.`, serverTime, onChange, onRefusal, onLater });
    // An entry for each answer, so that two tabs do not write over each other's.
    const kept = stored((all) => Object.keys(all).filter((key) => key.startsWith(this.prefix)).map((key) => [key, JSON.parse(all[key])]));
    this.waiting = new Map((kept ?? []).sort(([, a], [, b]) => a.time - b.time));
    addEventListener("online", () => this.#wake());
    addEventListener("storage", ({ key, newValue }) => {
      if (newValue && this.waiting.has(key)) this.waiting.set(key, JSON.parse(newValue)); // changed in another tab
    });
  }

  add(number, criterion, value) {
    const [key, answer] = [`${this.prefix}${number}.${criterion}`, { number, criterion, value, time: this.serverTime() }];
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
      this.trouble = await this.#put(key, answer);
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
  async #put(key, answer) {
    const { number, criterion, value, time } = answer;
    const timer = setTimeout(() => {
      this.trouble = new Problem({ cause: "the server does not answer." });
      this.onChange();
    }, PATIENCE);
    try {
      const kept = await call(`${this.path}/items/${number}`, { answers: { [criterion]: value }, given_at: time }, "PUT");
      if (kept && this.waiting.get(key) === answer) this.onLater(answer, kept.later[criterion]);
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
