// The settings: offered from what the files hold, and read back as a request.

import { $, $$ } from "../ui.js";
import { fillChips, fillSelect, tickedIn } from "../controls.js";
import { ids } from "./files.js";

export const form = $("#form");
const field = form.elements;
const TYPED = ["lang", "input_format", "sheet", "seed"];
const TEXT_TASKS = ["translation", "summarization", "generation", "speech", "captioning", "diversity"];
const RANK_ONLY = "";

// What the user has decided; undefined leaves it to the files. These outlast the controls, which are filled again.
let wanted = { fields: [], by: [] };
let usual = [];
let encodings = new Map(); // by the file's id

const typedSpecs = () => field.specs.value.split("\n").map((line) => line.trim()).filter(Boolean);
const columnsOf = (role) => wanted.fields.filter((each) => each.startsWith(`${role}=`)).map((each) => each.slice(role.length + 1));

/** Start afresh, or from an earlier request. */
export function setSettings(request = {}) {
  const { task, systems, cluster, baseline, fields = [], by = [], metrics = [] } = request;
  wanted = { task: task ?? undefined, systems, cluster, baseline, fields, by, metrics: metrics.length ? metrics : undefined };
  for (const name of TYPED) field[name].value = request[name] ?? "";
  encodings = new Map([request.encoding ?? []].flat().map((each) => each.split("=")));
  field.level.value = request.level ?? 0.95;
  field.test.value = request.test ?? "bootstrap";
  field.align.checked = request.align ?? false;
  field.specs.value = "";
}

/** Take note of a change. Returns whether the files have to be read again for it. */
export function note(control) {
  if (control.closest("#metrics") || control === field.specs) {
    Object.assign(wanted, { task: field.task.value, metrics: [...typedSpecs(), ...tickedIn("#metrics")] });
  } else if (control === field.baseline) wanted.baseline = control.value || null;
  else if (control.name === "encoding") encodings.set(control.dataset.file, control.value);
  else if (control.closest("#slicing")) wanted.by = tickedIn("#slicing");
  else if (control === field.task) Object.assign(wanted, { task: control.value, metrics: undefined });
  else if ([field.systems, field.cluster].includes(control)) wanted[control.name] = control.value || null;
  else if (control.closest("#columns")) {
    const named = (select) => {
      const { role } = select.dataset;
      return [select, ...$$(`[data-further=${role}] :checked`)].map(({ value }) => `${role}=${value}`);
    };
    wanted.fields = [...new Set($$("[data-role]").filter(({ value }) => value).flatMap(named))];
  }
  showTest();
  return !control.closest("#metrics, #slicing") && !["specs", "cluster", "baseline", "test", "level", "seed", "lang"].includes(control.name);
}

function showTest() {
  field.test.parentElement.hidden = !field.baseline.value;
  $("#score").textContent = field.baseline.value ? "Score and compare" : "Score";
}

export function reading() {
  const { task, systems, cluster, fields, by } = wanted;
  const typed = ["input_format", "sheet"].map((name) => [name, field[name].value.trim() || null]);
  const named = Object.values(ids()).flat().filter((id) => encodings.get(id));
  const encoding = named.map((id) => `${id}=${encodings.get(id)}`);
  return { ...ids(), task, systems, cluster, fields, by, encoding, align: field.align.checked, ...Object.fromEntries(typed) };
}

/** Null if no metric is chosen. */
export function scoring() {
  const metrics = [...new Set([...typedSpecs(), ...tickedIn("#metrics")])];
  if (!metrics.length && usual.length) return null;
  return {
    ...reading(),
    task: field.task.value,
    metrics: metrics.join("\n") === usual.join("\n") || (!usual.length && !wanted.metrics) ? [] : metrics,
    lang: (!field.lang.parentElement.hidden && field.lang.value) || null,
    baseline: field.baseline.value || null,
    test: field.test.value,
    level: Number(field.level.value || 0.95),
    seed: field.seed.value ? Number(field.seed.value) : undefined,
  };
}

function offerColumns({ files, found }) {
  const columns = [...new Map(files.flatMap((file) => file.columns).reverse().map((each) => [each.name, each])).values()].reverse();
  // A name that was chosen stays on offer, so that a choice which no longer fits can be seen and taken back.
  const pairs = (some, chosen) => [...new Set([...some.map(({ name }) => name), ...chosen.filter(Boolean)])].map((name) => [name, name]);
  const texts = [...found.prediction, ...columnsOf("prediction"), ...found.id];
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

  const systems = repeats(groups(form.dataset.systems)).filter(({ name }) => !found.reference.includes(name));
  fillSelect(field.systems, [["", "None"], ...pairs(systems, [wanted.systems])], wanted.systems ?? "");
  field.systems.parentElement.hidden = field.systems.length < 2;
  fillSelect(field.cluster, [["", "None"], ...pairs(groups(Infinity), [wanted.cluster])], wanted.cluster ?? "");
  const slices = pairs(repeats(groups(form.dataset.slices)).filter(({ name }) => name !== wanted.systems), wanted.by);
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
  fillChips($("#metrics"), metrics.map(({ spec, label, summary }) => ({ value: spec, text: label, title: summary })), ticked);
  if (document.activeElement !== field.specs) field.specs.value = ticked.filter((spec) => !offered.includes(spec)).join("\n");
  if (field.specs.value) $("#more").open = true;
}

/** Fill the controls from an answer of /api/datasets/inspect. */
export function offer(inspected) {
  usual = inspected.usual;
  field.task.value = inspected.task;
  field.lang.parentElement.hidden = !TEXT_TASKS.includes(inspected.task);
  offerColumns(inspected);
  offerEncodings(inspected);
  offerMetrics(inspected);

  const systems = inspected.systems.length > 1 ? inspected.systems : [];
  const baseline = wanted.baseline === null ? RANK_ONLY : wanted.baseline;
  fillSelect(field.baseline, [...systems.map((name) => [name, name]), [RANK_ONLY, "None: only rank them"]], baseline ?? systems[0]);
  field.baseline.parentElement.hidden = !systems.length;
  showTest();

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
