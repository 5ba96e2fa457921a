// The list of studies.

import { call, withQuery } from "../api.js";
import { $, attempt, el, counted } from "../ui.js";
import { TASKS, describeImport, measure, unit } from "./words.js";

function card(study) {
  const about = study.task
    ? [TASKS[study.task], counted(study.n, unit(study.task)), counted(study.n_raters, "rater")].join(" · ")
    : describeImport(study);
  return el(
    "li",
    { class: "card stack" },
    el("h2", { dir: "auto" }, el("a", { href: withQuery("/rate/study", { study: study.name }) }, study.name)),
    el("p", { class: "muted" }, about),
    study.task && measure("Rated", study.n_rated, study.n),
  );
}

attempt(
  async () => {
    const { studies } = await call("/api/rate/studies");
    $("#studies").replaceChildren(...studies.reverse().map(card));
    $("#none").hidden = studies.length > 0;
    $("#new").hidden = !studies.length;
  },
  { problem: $("#problem") },
);
