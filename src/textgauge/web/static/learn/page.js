// The Learn page: a topic at a time, named in the address. A panel starts when it is first shown.

import { $, $$, show, tabs } from "../ui.js";
import { startJudge } from "./judge.js";
import { startLesson } from "./lesson.js";
import { startPerplexity } from "./perplexity.js";

function startSettings(form) {
  const draw = ({ html }) => $$("[data-topic]", form).forEach((each) => show(each, html[each.dataset.topic]));
  startLesson(form, { draw });
}

const STARTERS = { perplexity: startPerplexity, prompt: startJudge, settings: startSettings };
const started = new Set();
let byUser = false;

function opened(panel) {
  if (!byUser) return;
  const hash = `#${panel.replace("topic-", "")}`;
  if (location.hash !== hash) history.pushState(null, "", hash);
  start();
}

function start() {
  for (const form of $$("[role=tabpanel]:not([hidden]) [data-lesson]")) {
    if (!started.has(form)) (STARTERS[form.dataset.lesson] ?? startLesson)(form);
    started.add(form);
  }
}

const choose = tabs($("[role=tablist]"), opened);

function follow() {
  byUser = false;
  choose(`topic-${location.hash.slice(1)}`);
  byUser = true;
  start();
}

addEventListener("hashchange", () => {
  if (location.hash === "#main") return; // the link that skips the menu
  follow();
  $("[role=tab][aria-selected=true]").focus();
});
follow();
