// A rater's page. Every key takes effect at once on what is shown; saving follows behind, in order.

import { call, request } from "../api.js";
import { $, $$, showProblem, toast } from "../ui.js";
import { Outbox, clockFrom, stored } from "./outbox.js";
import { buildChoices, drawChoices, drawTexts, questionsOf } from "./sheet.js";
import { drawEnd, drawJumps, drawProgress, drawSaving } from "./standing.js";

const path = `/api/rater/${location.pathname.split("/")[2]}`;

async function load() {
  for (;;) {
    try {
      const response = await request(path);
      const serverTime = clockFrom(Number(response.headers.get("Textgauge-Time")));
      return { ...(await response.json()), serverTime };
    } catch (error) {
      showProblem($("#problem"), error);
      await new Promise((resolve) => error.status !== 404 && setTimeout(resolve, 2000));
    }
  }
}

const sheet = await load();
const questions = questionsOf(sheet);
const items = sheet.items.map((item) => ({ ...item, answers: new Map(Object.entries(item.answers)) }));
let end = items.length; // the place after the last item
const placeKey = `textgauge.place.${sheet.id}`;
let at = end;
let current = 0; // the question that a number key answers

const placesOf = () => new Map(items.map((item, place) => [item.number, place]));
let places = placesOf();
const numbered = (number) => places.get(number) ?? -1;
const isDone = (item) => questions.every(({ name }) => item.answers.has(name));
const firstOpen = (item) => questions.findIndex(({ name }) => !item.answers.has(name));

function note(item, name, value) {
  if (value === null) item?.answers.delete(name);
  else item?.answers.set(name, value);
}

/** For an item that was deleted while the page was open. */
function remove(place) {
  if (place < 0) return;
  items.splice(place, 1);
  [end, places] = [items.length, placesOf()];
  go(place < at ? at - 1 : at);
}

const outbox = new Outbox(path, sheet, {
  onChange: draw,
  onLater({ number, criterion }, value) {
    note(items[numbered(number)], criterion, value);
    toast("You have since changed an answer on another page. The later one is kept.");
  },
  onRefusal({ number, criterion }, problem) {
    if (problem.place === "item") remove(numbered(number));
    else note(items[numbered(number)], criterion, null);
    showProblem($("#problem"), problem);
  },
});

function stateOf(item) {
  if (outbox.has(item.number)) return "not saved yet";
  return isDone(item) ? "done" : item.answers.size ? "begun" : "to do";
}

function draw() {
  const done = items.filter(isDone).length;
  drawProgress(done, items.length);
  drawSaving(outbox, items.some((item) => item.answers.size));
  if (at < end) drawChoices(questions, items[at], current);
  else drawEnd(items.length, items.length - done, outbox.waiting.size);
  if ($("#overview").open) drawJumps(items.map(stateOf), at, go);
  $("#previous").disabled = at === 0;
  $("#next").disabled = at === end && done === items.length;
}

/** The organiser may have given this rater more since the page was opened. */
async function lookForMore() {
  const latest = await call(path).catch(() => sheet);
  if (at === end && outbox.durable && latest.items.some(({ number }) => !places.has(number))) location.reload();
}

function ask(question, { scroll = true } = {}) {
  current = Math.max(0, Math.min(question, questions.length - 1));
  const group = $$(".question")[current];
  group.focus({ preventScroll: true });
  if (scroll) group.scrollIntoView({ block: "nearest" });
  draw();
}

function go(place, { keepFocus = false } = {}) {
  const focused = document.activeElement;
  at = Math.max(0, Math.min(place, end));
  $("#item").hidden = at === end;
  $("#finished").hidden = at < end;
  $("#place").textContent = at < end ? `Item ${at + 1} of ${items.length}` : "The end of your list";
  stored((all) => all.setItem(placeKey, items[at]?.number ?? ""));
  if (at < end) {
    drawTexts(items[at]);
    ask(firstOpen(items[at]), { scroll: false });
  } else {
    $("#place").focus({ preventScroll: true });
    draw();
  }
  if (keepFocus && !focused.disabled) focused.focus({ preventScroll: true });
  const hidden = $("#texts").getBoundingClientRect().top - $(".standing").offsetHeight - 16;
  if (at === end) scrollTo(0, 0);
  else if (hidden < 0) scrollBy(0, hidden);
}

/** The next item that lacks an answer, else the end. */
function nextOpen(after) {
  const found = items.findIndex((item, place) => place > after && !isDone(item));
  return found < 0 ? end : found;
}

function answer(question, value, { scroll = true } = {}) {
  const [item, { name }] = [items[at], questions[question]];
  const wasDone = isDone(item);
  showProblem($("#problem"), null); // it was about an earlier answer
  note(item, name, value);
  outbox.add(item.number, name, value);
  if (value === null) return;
  const isLast = question === questions.length - 1;
  if (!isDone(item)) ask(isLast ? firstOpen(item) : question + 1, { scroll });
  else if (wasDone && !isLast) ask(question + 1, { scroll });
  else if (wasDone && items.every(isDone)) ask(question, { scroll }); // they are looking over their answers
  else {
    const labels = questions.map((each) => each.choices.find((choice) => choice.value === item.answers.get(each.name))?.label);
    $("#last").textContent = `Item ${at + 1}: ${labels.join(", ")}`;
    go(nextOpen(at));
    if (items.every(isDone)) lookForMore();
  }
}

const forward = (options) => go(at === end ? nextOpen(-1) : at + 1, options);

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const actions = { ArrowLeft: () => go(at - 1), Backspace: () => go(at - 1), ArrowRight: forward };
  if (at < end) {
    if (questions.length > 1) Object.assign(actions, { ArrowUp: () => ask(current - 1), ArrowDown: () => ask(current + 1) });
    // A key that is held down must not answer what has not been read.
    actions.Delete = () => event.repeat || answer(current, null);
    for (const { key, digit, value } of questions[current].choices) actions[key] = actions[digit ?? key] = () => event.repeat || answer(current, value);
  }
  // On some keyboards the digits need Shift.
  const action = actions[event.key] ?? actions[event.key.toLowerCase()] ?? actions[/^Digit(\d)$/.exec(event.code)?.[1]];
  if (!action) return;
  event.preventDefault();
  action();
}

let clicked = {}; // the item of the last click, so that the second half of a double click does not answer the next

function onChoose(question, value, event) {
  if (event.detail > 1 && clicked.at !== at && event.timeStamp - clicked.time < 350) return;
  clicked = { at, time: event.timeStamp };
  answer(question, value, { scroll: false });
}

showProblem($("#problem"), null);
$("#rater").textContent = sheet.rater;
$("#instructions p").textContent = sheet.instructions;
$("#instructions").hidden = !sheet.instructions;
$("#instructions").open = !items.some(isDone);
$("#item").classList.add(sheet.task);
$("#yes-no-keys").hidden = !sheet.criteria.some((criterion) => criterion.yes_no);
$("#criterion-keys").hidden = questions.length < 2;
for (const each of $$("#moves, #keys, #overview")) each.hidden = !items.length;
buildChoices(questions, onChoose, (question) => {
  current = question;
  draw();
});
for (const { number, criterion, value } of outbox.waiting.values()) note(items[numbered(number)], criterion, value);

addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => outbox.waiting.size && !outbox.durable && event.preventDefault());
$("#previous").addEventListener("click", () => go(at - 1, { keepFocus: true }));
$("#next").addEventListener("click", () => forward({ keepFocus: true }));
$("#overview").addEventListener("toggle", draw);

const left = numbered(Number(stored((all) => all.getItem(placeKey))));
go(left >= 0 && !isDone(items[left]) ? left : nextOpen(-1));
outbox.send();
