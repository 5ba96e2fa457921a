// The files that have been added, as systems' outputs or as references.

import { call } from "../api.js";
import { checkSize } from "../controls.js";
import { $, $$, attempt, dropZone, el } from "../ui.js";

export const files = { outputs: [], references: [] };
export const ids = () => ({ outputs: files.outputs.map(({ id }) => id), references: files.references.map(({ id }) => id) });

// The places of files that were taken away, as { side, at, file }. The next files to be added fill them.
let gaps = [];
let changed;
const zoneOf = (side) => $(`[data-side=${side}]`);

export const savedFiles = () => ({ ...files, gaps });

export function setFiles({ outputs = [], references = [], gaps: own = [] }) {
  Object.assign(files, { outputs, references });
  gaps = own;
  drawFiles();
}

function takeAway(side, file) {
  let at = files[side].indexOf(file);
  for (const gap of gaps) if (gap.side === side && gap.at <= at) at += 1;
  gaps = [...gaps, { side, at, file }].sort((one, other) => one.at - other.at);
  files[side] = files[side].filter((other) => other !== file);
}

/** For when the server no longer has them. Their places are kept. */
export function loseFiles() {
  for (const side of Object.keys(files)) for (const file of files[side]) takeAway(side, file);
  drawFiles();
}

/** Put a file in the gap of one with its name, or in the first gap, or last. Returns the file that it replaces. */
function place(side, file, replaced) {
  const own = gaps.filter((gap) => gap.side === side);
  const gap = own.find((gap) => (replaced ? gap.file === replaced : gap.file.name === file.name)) ?? own[0];
  files[side].splice(gap ? gap.at - own.indexOf(gap) : files[side].length, 0, file);
  gaps = gaps.filter((other) => other !== gap);
  return gap?.file;
}

function item(side, file) {
  function remove() {
    // A new version that was added beside the old one takes its place.
    const newer = files[side].slice(files[side].indexOf(file) + 1).find(({ name }) => name === file.name);
    files[side] = files[side].filter((other) => other !== newer);
    takeAway(side, file);
    const replacements = newer ? [[place(side, newer, file), newer]] : [];
    drawFiles();
    $("input", zoneOf(side)).focus();
    changed({ replacements });
  }
  function replace() {
    const onchange = ({ target }) => add(side, [...target.files], file);
    el("input", { type: "file", onchange }).click();
  }
  const button = (text, onclick) => el("button", { type: "button", class: "small quiet", "aria-label": `${text} ${file.name}`, onclick }, text);
  return el(
    "li",
    { "data-id": file.id },
    el("span", { class: "name", dir: "auto" }, file.name),
    el("span", { class: "hint" }),
    el("span", { class: "actions" }, button("Replace", replace), button("Remove", remove)),
  );
}

function drawFiles() {
  for (const side of Object.keys(files)) $(".files", zoneOf(side)).replaceChildren(...files[side].map((file) => item(side, file)));
  const all = [...files.outputs, ...files.references];
  $("#settings").hidden = !files.outputs.length;
  $("#samples").hidden = !all.every(({ isSample }) => isSample);
}

/** Add what reading the files has shown. */
export function describeFiles(inspected) {
  for (const { id, name, rows } of inspected) {
    const row = $(`[data-id="${id}"]`);
    if (!row) continue;
    $(".name", row).textContent = name;
    $(".hint", row).textContent = rows === null ? "not readable" : `${rows.toLocaleString()} ${rows === 1 ? "row" : "rows"}`;
  }
}

export async function upload(chosen) {
  checkSize(chosen, $("#form"));
  const data = new FormData();
  for (const file of chosen) data.append("files", file);
  return (await call("/api/datasets/files", data)).files;
}

let turn = Promise.resolve(); // files dropped during an upload follow it

function add(side, chosen, replaced) {
  async function work() {
    const added = await upload(chosen);
    const endsSample = !replaced && [...files.outputs, ...gaps.map(({ file }) => file)].some(({ isSample }) => isSample);
    if (endsSample) setFiles({});
    if (files[side].includes(replaced)) takeAway(side, replaced);
    // Those with a gap of their own name go first, so that no other takes it.
    const hasGap = (file) => gaps.some((gap) => gap.side === side && gap.file.name === file.name);
    added.sort((one, other) => hasGap(other) - hasGap(one));
    const replacements = added.map((file) => [place(side, file, replaced), file]).filter(([old]) => old);
    if (replaced) for (const file of [...files.outputs, ...files.references]) file.isSample = false;
    drawFiles();
    changed({ replacements, endsSample });
  }
  if (chosen.length) turn = turn.then(() => attempt(work, { busy: zoneOf(side), problem: $("#file-problem") }));
}

/** `onChange({ replacements, endsSample })` is called whenever the lists change. A replacement is [old, new]. */
export function takeFiles(onChange) {
  changed = onChange;
  for (const zone of $$("[data-side]")) {
    dropZone(zone);
    $("input", zone).addEventListener("change", (event) => {
      event.stopPropagation();
      add(zone.dataset.side, [...event.target.files]);
      event.target.value = "";
    });
  }
  // A file that misses a zone would otherwise replace the page.
  for (const name of ["dragover", "drop"]) {
    addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  }
}
