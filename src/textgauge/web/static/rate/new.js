// The form that starts a study.

import { NoAnswer, Problem, call, withQuery } from "../api.js";
import { checkSize } from "../controls.js";
import { $, attempt, dropZone, inWords, live, showProblem, counted } from "../ui.js";
import { draft, dropDraft, keepDraft } from "./draft.js";
import { chosenFields, drawColumns, drawPreview, forgetColumns, setShape } from "./preview.js";
import { rubricText, showTask } from "./rubric.js";

const form = $("#plan");
const file = () => $("#file").files[0];
const names = () => $("#names").value.split("\n").map((name) => name.trim()).filter(Boolean);
const READING = ["encoding", "sheet"];
const KEPT = ["rubric", "instructions", "count", "names", "overlap", "name"];
// What the page calls the fields of its requests.
const LABELS = { file: "Items", field: "Columns", study: "Name of the study", rubric: "Rubric", instructions: "Instructions", rater: "Raters' names", raters: "Number of raters", overlap: "Items that every rater gets", sheet: "Sheet", encoding: "Encoding" };

function upload() {
  checkSize([file()], form, "rate a random sample of it.");
  const body = new FormData();
  body.append("file", file());
  body.append("task", form.elements.task.value);
  if ($("#overlap").validity.valid) body.append("overlap", $("#overlap").value / 100);
  for (const name of READING) if (form.elements[name].value) body.append(name, form.elements[name].value);
  for (const field of chosenFields()) body.append("field", field);
  return body;
}

async function ask() {
  try {
    return file() && (await call("/api/rate/inspect", upload()));
  } catch (error) {
    $("#reading").open = true;
    throw inWords(error, form, LABELS);
  }
}

function draw(found) {
  $("#shared").textContent = found?.n_items ? `That is ${found.n_shared} of ${counted(found.n_items, "item")}.` : "";
  drawPreview(found, form.elements.task.value);
  if (found) drawColumns(found);
  if (found?.problem) {
    showProblem($("#file-problem"), new Problem(found.problem));
    $("#reading").open = true;
  }
}

const refresh = live(ask, draw, { output: $("#preview"), problem: $("#file-problem") });

function suggestName(name) {
  if (["", draft.suggestedName].includes($("#name").value)) $("#name").value = name;
  draft.suggestedName = name;
  keepFields();
}

function keepFields() {
  draft.fields = Object.fromEntries(KEPT.map((id) => [id, $(`#${id}`).value]));
  draft.task = form.elements.task.value;
  keepDraft();
}

function countNames() {
  $("#count").disabled = names().length > 0;
  if (names().length) $("#count").value = names().length;
}

function onFile() {
  forgetColumns();
  showProblem($("#problem"), null);
  $("#preview").replaceChildren();
  $("#reading").hidden = !file();
  $("#sheet").value = "";
  if (file()) suggestName(file().name.replace(/\.\w+(\.gz)?$/, "").slice(0, 200));
  refresh();
}

async function useExample() {
  const response = await fetch("/static/rate/example.csv").catch(() => null);
  if (!response?.ok) throw new NoAnswer();
  const files = new DataTransfer();
  files.items.add(new File([await response.blob()], "Made-up help desk.csv"));
  $("#file").files = files.files;
  form.elements.encoding.value = "";
  onFile();
}

async function start() {
  if (!file()) throw new Problem({ cause: "there are no items.", fix: "choose a file in step 1, or use the example." });
  const body = upload();
  body.append("study", $("#name").value);
  body.append("rubric", rubricText());
  body.append("instructions", $("#instructions").value);
  for (const name of names()) body.append("rater", name);
  if (!names().length) body.append("raters", $("#count").value);
  const study = await call("/api/rate/studies", body).catch((error) => Promise.reject(inWords(error, form, LABELS)));
  dropDraft();
  location.replace(withQuery("/rate/study", { study: study.name }));
}

const example = () => attempt(useExample, { problem: $("#file-problem") });

dropZone($("#drop"));
$("#file").addEventListener("change", onFile);
$("#example").addEventListener("click", example);
$("#overlap").addEventListener("change", refresh);
$("#reading").addEventListener("change", ({ target }) => {
  if (target.name === "shape") setShape(target.value);
  if (READING.includes(target.name)) forgetColumns();
  refresh();
});
$("#names").addEventListener("input", countNames);
form.addEventListener("input", keepFields);
// Adding or removing a criterion is no input, yet may mend what was refused.
$("#editor").addEventListener("click", ({ target }) => target.matches("button") && showProblem($("#problem"), null));
form.addEventListener("change", ({ target }) => {
  if (target.name !== "task") return;
  showTask(target.value);
  refresh();
});
// A study cannot be changed once it is made, so Enter makes it only from the last field.
form.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key !== "Enter" || !target.matches("input:not(#name, #file)")) return;
  event.preventDefault();
  if (target.matches("#sheet, #overlap")) target.dispatchEvent(new Event("change", { bubbles: true }));
});
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(start, { busy: $("#start"), problem: $("#problem") });
});

for (const [id, value] of Object.entries(draft.fields)) $(`#${id}`).value = value;
form.elements.task.value = draft.task ?? form.elements.task.value;
countNames();
showTask(form.elements.task.value);
if (new URLSearchParams(location.search).has("example")) example();
else if (file()) onFile();
// After Back, the browser may put the file back only now.
addEventListener("pageshow", () => file() && $("#reading").hidden && onFile());
