// What a rater sees of an item: its texts, and a row of buttons for each question.

import { $, $$, el, show } from "../ui.js";

const PICKS = [
  { value: "a", label: "A is better", key: "1" },
  { value: "b", label: "B is better", key: "2" },
  { value: "tie", label: "Tie", key: "3" },
];

/** A score has its own digit. 10 has 0, or X where that is taken. Other scales count from the left. */
function keysOf(scores) {
  const ownDigits = scores.every((score) => score >= 0 && score <= 10);
  return scores.map((score, at) => (!ownDigits ? "1234567890x"[at] : score < 10 ? String(score) : scores[0] === 0 ? "x" : "0"));
}

/** What is asked about each item: a score for each criterion, or one pick. */
export function questionsOf({ task, criteria }) {
  if (task === "pick") return [{ name: "winner", title: "Which is better?", choices: PICKS, criteria }];
  return criteria.map(({ name, description, levels, yes_no: yesNo }) => {
    if (yesNo) {
      const choice = (value, label) => ({ value, label, key: label[0].toLowerCase(), digit: String(value), description: levels[value].description });
      return { name, title: name, description, yesNo, choices: [choice(0, "No"), choice(1, "Yes")] };
    }
    const keys = keysOf(levels.map((level) => level.score));
    const choices = levels.map(({ score, description }, at) => ({ value: score, label: String(score), key: keys[at], description }));
    return { name, title: name, description, choices };
  });
}

const list = (pairs) => el("dl", { class: "meanings" }, pairs.flatMap(([term, text]) => [el("dt", { dir: "auto" }, term), el("dd", { dir: "auto" }, text)]));

function guidance({ choices, criteria, yesNo }) {
  if (criteria) return [el("p", { class: "hint" }, "Keep in mind:"), list(criteria.map((each) => [each.name, each.description]))];
  const described = choices.filter((choice) => choice.description);
  const end = (choice, otherwise) => el("span", { dir: "auto" }, choice.description || otherwise);
  return [
    (!yesNo || described.length > 0) && el("div", { class: "ends hint" }, end(choices[0], yesNo ? "" : "Worst"), end(choices.at(-1), yesNo ? "" : "Best")),
    described.some((choice) => choices.slice(1, -1).includes(choice)) &&
      el("details", {}, el("summary", { class: "hint" }, "What each score means"), list(described.map((each) => [each.label, each.description]))),
  ];
}

/** Built once, so that nothing moves under a finger between items. */
export function buildChoices(questions, onChoose, onFocus) {
  const group = (question, at) => {
    const buttons = question.choices.map(({ value, label, key, description }) => {
      const attributes = { type: "button", title: description || null, "aria-keyshortcuts": key, onclick: (event) => onChoose(at, value, event) };
      return el("button", attributes, label, key !== label && el("kbd", { "aria-hidden": "true" }, key.toUpperCase()));
    });
    return el(
      "div",
      { class: "question", role: "group", tabindex: -1, "aria-labelledby": `question-${at}`, onfocusin: () => onFocus(at) },
      el("p", { id: `question-${at}`, dir: "auto" }, el("strong", {}, question.title), " ", el("span", { class: "muted" }, question.description ?? "")),
      el("div", { class: "scale" }, buttons),
      guidance(question).filter(Boolean),
    );
  };
  $("#choices").replaceChildren(...questions.map(group));
}

export function drawChoices(questions, item, current) {
  $$(".question").forEach((group, at) => {
    const { name, choices } = questions[at];
    group.classList.toggle("current", at === current && questions.length > 1);
    $$(".scale button", group).forEach((button, index) => button.setAttribute("aria-pressed", item.answers.get(name) === choices[index].value));
  });
}

/** A conversation comes as `html` too. */
function passage(name, text, html, kind = "") {
  if (text === null) return false;
  let body = text.trim() ? el("p", { class: "text", dir: "auto" }, text) : el("p", { class: "muted" }, "(empty)");
  if (html) show((body = el("div", { class: "transcript" })), html);
  return el("div", { class: `passage ${kind}` }, el("h2", {}, name), body);
}

export function drawTexts({ question, context, reference, responses, html = { responses: [] } }) {
  const name = (at) => (html.responses[at] ? "Conversation" : "Response") + (responses.length === 2 ? ` ${"AB"[at]}` : "");
  const blocks = [
    passage(html.question ? "The conversation so far" : "Question", question, html.question),
    passage("Context", context, html.context),
    passage("Reference answer", reference, html.reference),
    el("div", { class: "columns" }, responses.map((text, at) => passage(name(at), text, html.responses[at], "response"))),
  ];
  $("#texts").replaceChildren(...blocks.filter(Boolean));
}
