// What the organiser's pages say alike.

import { counted, el } from "../ui.js";

/** What gets an answer in a study with this task. */
export const unit = (task) => (task === "pick" ? "pair" : "response");

export const TASKS = { score: "Scoring", pick: "Picking between two" };

/** A bar with a name and a count above it. */
export function measure(name, done, all) {
  return el(
    "div",
    { class: "measure" },
    el("div", { class: "row spread" }, el("strong", { dir: "auto" }, name), el("span", { class: "hint" }, `${done} of ${all}`)),
    el("progress", { value: done, max: all || 1, "aria-label": name }),
  );
}

export function describeImport(study) {
  const answers = [study.n_ratings && counted(study.n_ratings, "score"), study.n_votes && counted(study.n_votes, "pick")];
  return ["Imported", counted(study.n_items, "item"), counted(study.n_raters, "rater"), ...answers.filter(Boolean)].join(" · ");
}
