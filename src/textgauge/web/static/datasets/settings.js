// The settings: offered from what the files hold, and read back as a request.

import { $, $$ } from "../ui.js";
import { fillChips, fillSelect, tickedIn } from "../controls.js";
import { ids } from "./files.js";

export const form = $("#form");
const field = form.elements;
const TYPED = ["lang", "input_format", "sheet", "seed"];
const GROUPS = ["systems", "sets", "runs", "cluster"];
const RANK_ONLY = "";

// What the user has decided; undefined leaves it to the files. These outlast the controls, which are filled again.
let wanted = { fields: [], by: [] };
let encodings = new Map(); // by the file's id
let inspected = null; // the answer of /api/datasets/inspect that the controls show
let baselinePlace; // of the chosen baseline among the systems: a file that replaces it has another name

const typedSpecs = () => field.specs.value.split("\n").map((line) => line.trim()).filter(Boolean);
const columnsOf = (role) => wanted.fields.filter((named) => named.startsWith(`${role}=`)).map((named) => named.slice(role.length + 1));

/** Start afresh, or from an earlier request, or from `savedSettings`. */
export function setSettings(request = {}) {
  const { task, systems, sets, runs, cluster, baseline, values, fields = [], by = [], metrics } = request;
  wanted = { task: task ?? undefined, systems, sets, runs, cluster, baseline, values, fields, by, metrics: metrics?.length ? metrics : undefined };
  inspected = null;
  baselinePlace = request.baselinePlace;
  for (const name of TYPED) field[name].value = request[name] ?? "";
  encodings = new Map([request.encoding ?? []].flat().map((assignment) => assignment.split("=")));
  field.task.value = task ?? ""; // no task, rather than the list's first, until the files have been read
  field.level.value = request.level ?? 0.95;
  field.test.value = request.test ?? "bootstrap";
  field.align.checked = request.align ?? false;
  field.specs.value = "";
  for (const chips of $$("#settings .chips")) chips.replaceChildren();
}

/** With the encodings of files that have been taken away, for those that replace them. */
export function savedSettings() {
  const typed = [...TYPED, "level", "test"].map((name) => [name, field[name].value]);
  const encoding = [...encodings].map((pair) => pair.join("="));
  return { ...wanted, ...Object.fromEntries(typed), encoding, align: field.align.checked, baselinePlace };
}

/** Give a file the encoding of the one that it replaces, unless it has its own. Returns its name, if it got one. */
export function passEncoding(old, file) {
  const encoding = encodings.get(old.id);
  if (!encoding || encodings.has(file.id)) return null;
  encodings.set(file.id, encoding);
  return $$("option", $("#encoding").content).find(({ value }) => value === encoding)?.textContent ?? encoding;
}

/** Take note of a change. Returns whether the files have to be read again for it. */
export function note(control) {
  if (control.closest("#metrics") || control === field.specs) {
    wanted.metrics = [...typedSpecs(), ...tickedIn("#metrics")];
    if (inspected?.usual.length) wanted.task = inspected.task; // a guess from files that cannot be read is not kept
  } else if (control === field.baseline) [wanted.baseline, baselinePlace] = [control.value || null, control.selectedIndex];
  else if (control.name === "encoding") encodings.set(control.dataset.file, control.value);
  else if (control.closest("#slicing")) wanted.by = tickedIn("#slicing");
  else if (control.closest("#values")) wanted.values = tickedIn("#values");
  else if (control === field.task) Object.assign(wanted, { task: control.value, metrics: undefined });
  else if (GROUPS.includes(control.name)) wanted[control.name] = control.value || null;
  else if (control.closest("#columns")) {
    const named = (select) => {
      const { role } = select.dataset;
      return [select, ...$$(`[data-further=${role}] :checked`)].map(({ value }) => `${role}=${value}`);
    };
    wanted.fields = [...new Set($$("[data-role]").filter(({ value }) => value).flatMap(named))];
  }
  showTest();
  return !control.closest("#metrics") && !["specs", "baseline", "test", "level", "seed", "lang"].includes(control.name);
}

function showTest() {
  field.test.parentElement.hidden = !field.baseline.value || Boolean(wanted.runs); // runs have a test of their own
  $("#score").textContent = field.baseline.value ? "Score and compare" : "Score";
}

export function reading() {
  const { task, systems, sets, runs, cluster, values, fields, by } = wanted;
  const typed = ["input_format", "sheet"].map((name) => [name, field[name].value.trim() || null]);
  const named = Object.values(ids()).flat().filter((id) => encodings.get(id));
  const encoding = named.map((id) => `${id}=${encodings.get(id)}`);
  return { ...ids(), task, systems, sets, runs, cluster, values, fields, by, encoding, align: field.align.checked, ...Object.fromEntries(typed) };
}

/** Null if no metric is chosen. The files must have been inspected. */
export function scoring() {
  const { task, usual, values } = inspected;
  const metrics = [...new Set([...typedSpecs(), ...tickedIn("#metrics")])];
  if (!metrics.length && usual.length) return null;
  const chosen = (name) => (field[name].parentElement.hidden ? null : field[name].value || null);
  return {
    ...reading(),
    task,
    values,
    metrics: metrics.join("\n") === usual.join("\n") || (!usual.length && !wanted.metrics) ? [] : metrics,
    lang: field.lang.value || null,
    baseline: chosen("baseline"),
    test: chosen("test") ?? "bootstrap",
    level: Number(field.level.value || 0.95),
    seed: field.seed.value ? Number(field.seed.value) : undefined,
  };
}

function offerColumns({ files, found, values: scored }) {
  const columns = [...new Map(files.flatMap((file) => file.columns).reverse().map((each) => [each.name, each])).values()].reverse();
  // A name that was chosen stays on offer, so that a choice which no longer fits can be seen and taken back.
  const pairs = (some, chosen) => [...new Set([...some.map(({ name }) => name), ...chosen.filter(Boolean)])].map((name) => [name, name]);
  const texts = [...found.prediction, ...columnsOf("prediction"), ...found.id, ...scored, ...files.flatMap(({ scores }) => Object.values(scores))];
  const groups = (most) => columns.filter(({ name, values }) => values > 1 && values <= most && !texts.includes(name));
  const repeats = (some) => some.filter(({ name, values }) => files.some(({ rows }) => values < rows) && !found.input.includes(name));
  const chips = (some) => some.map(([value, text]) => ({ value, text }));

  for (const select of $$("[data-role]")) {
    const { role } = select.dataset;
    const automatic = found[role].length ? `Found: ${found[role].join(", ")}` : "None found";
    fillSelect(select, [["", automatic], ...pairs(columns, columnsOf(role))], columnsOf(role)[0] ?? "");
  }
  for (const group of $$("[data-further]")) {
    const [first, ...further] = columnsOf(group.dataset.further);
    fillChips($(".chips", group), chips(pairs(columns, further).filter(([name]) => name !== first)), further);
    group.hidden = !first;
  }

  for (const key of ["systems", "sets", "runs"]) {
    const taken = [...found.reference, ...GROUPS.filter((other) => other !== key).map((other) => wanted[other])];
    const free = repeats(groups(key === "systems" ? form.dataset.systems : form.dataset.slices)).filter(({ name }) => !taken.includes(name));
    fillSelect(field[key], [["", "None"], ...pairs(free, [wanted[key]])], wanted[key] ?? "");
    field[key].parentElement.hidden = field[key].length < 2;
  }
  const inUse = [...Object.values(found).flat(), ...columnsOf("prediction"), ...columnsOf("reference"), ...GROUPS.map((key) => wanted[key])];
  const recorded = Object.keys(files[0].scores).map((name) => ({ name }));
  const numbers = pairs(recorded.length ? recorded : columns.filter(({ name, scores }) => scores && !inUse.includes(name)), scored);
  fillChips($("#values .chips"), chips(numbers), scored);
  $("#values .hint").textContent = recorded.length ? "are the log's own scores; with none ticked, all of them count" : "hold a score or a pass for each row already";
  $("#values").hidden = !numbers.length;
  fillSelect(field.cluster, [["", "None"], ...pairs(groups(Infinity), [wanted.cluster])], wanted.cluster ?? "");
  const slices = pairs(repeats(groups(form.dataset.slices)).filter(({ name }) => ![wanted.systems, wanted.sets, wanted.runs].includes(name)), wanted.by);
  fillChips($("#slicing .chips"), chips(slices), wanted.by);
  $("#slicing").hidden = !slices.length;
  $("#columns").hidden = !columns.length && !wanted.fields.length && !wanted.cluster;
}

/** A choice for each file, since one that is read in another's encoding changes its letters silently. */
function offerEncodings({ files }) {
  const template = $("#encoding");
  const shown = JSON.stringify(files.map(({ id, name }) => [id, name]));
  if (template.dataset.shown !== shown) {
    template.dataset.shown = shown;
    for (const select of $$("[name=encoding]")) select.parentElement.remove();
    for (const { id, name } of files) {
      const label = template.content.firstElementChild.cloneNode(true);
      if (files.length > 1) label.firstChild.textContent = `Encoding of ${name}`;
      $("select", label).dataset.file = id;
      template.before(label);
    }
  }
  for (const select of $$("[name=encoding]")) select.value = encodings.get(select.dataset.file) ?? "";
}

function offerMetrics({ metrics }) {
  const offered = metrics.map(({ spec }) => spec);
  const ticked = wanted.metrics ?? metrics.filter((each) => each.ticked).map(({ spec }) => spec);
  const [front, behind] = $$("#metrics .chips");
  const chip = ({ spec, label, summary }) => ({ value: spec, text: label, title: summary });
  const isInFront = ({ spec, featured }) => featured || ticked.includes(spec);
  fillChips(front, metrics.filter(isInFront).map(chip), ticked);
  fillChips(behind, metrics.filter((metric) => !isInFront(metric)).map(chip), ticked);
  behind.parentElement.hidden = !behind.children.length;
  if (document.activeElement !== field.specs) field.specs.value = ticked.filter((spec) => !offered.includes(spec)).join("\n");
  if (field.specs.value) $("#more").open = true;
}

function offerBaseline({ systems }) {
  if (systems.includes(wanted.baseline)) baselinePlace = systems.indexOf(wanted.baseline);
  const several = systems.length > 1 ? systems : [];
  const baseline = wanted.baseline === null ? RANK_ONLY : (several[baselinePlace] ?? several[0]);
  fillSelect(field.baseline, [...several.map((name) => [name, name]), [RANK_ONLY, "None: only rank them"]], baseline);
  field.baseline.parentElement.hidden = !several.length;
  showTest();
}

/** Fill the controls from an answer of /api/datasets/inspect. */
export function offer(answer) {
  inspected = answer;
  field.task.value = inspected.task;
  field.lang.parentElement.hidden = !field.lang.value && !inspected.metrics.some((metric) => metric.takes_lang);
  offerColumns(inspected);
  offerEncodings(inspected);
  offerMetrics(inspected);
  offerBaseline(inspected);

  const fix = inspected.problem?.fix ?? "";
  if (/column/.test(fix)) $("#columns").open = true;
  if (/Encoding|Sheet|Format|CoNLL-U words/.test(fix)) $("#more").open = true;
}

for (const name of ["mouseover", "focusin"]) {
  $("#metrics").addEventListener(name, ({ target }) => {
    const chip = target.closest(".chip");
    if (chip) $("#about-metric").textContent = `${chip.textContent}: ${chip.title.replaceAll("`", "")}`;
  });
}
