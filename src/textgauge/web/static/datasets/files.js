// The files that have been added, as systems' outputs or as references.

import { call } from "../api.js";
import { checkSize } from "../controls.js";
import { $, $$, attempt, dropZone, el } from "../ui.js";

export const files = { outputs: [], references: [] };
export const ids = () => ({ outputs: files.outputs.map(({ id }) => id), references: files.references.map(({ id }) => id) });

let changed;
const zoneOf = (side) => $(`[data-side=${side}]`);

function item(side, file) {
  const remove = () => {
    files[side] = files[side].filter((other) => other !== file);
    drawFiles();
    $("input", zoneOf(side)).focus();
    changed();
  };
  return el(
    "li",
    { "data-id": file.id },
    el("span", { class: "name", dir: "auto" }, file.name),
    el("span", { class: "hint" }),
    el("button", { type: "button", class: "small quiet", "aria-label": `Remove ${file.name}`, onclick: remove }, "Remove"),
  );
}

export function drawFiles() {
  for (const side of Object.keys(files)) $(".files", zoneOf(side)).replaceChildren(...files[side].map((file) => item(side, file)));
  $("#settings").hidden = !files.outputs.length;
  $("#samples").hidden = files.outputs.length + files.references.length > 0 && !files.outputs[0]?.isSample;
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

/** `onChange(isFresh)` is called whenever the lists change; fresh if the first system is a new one. */
export function takeFiles(onChange) {
  changed = onChange;
  for (const zone of $$("[data-side]")) {
    dropZone(zone);
    let turn = Promise.resolve(); // files dropped during an upload follow it
    $("input", zone).addEventListener("change", (event) => {
      event.stopPropagation();
      const chosen = [...event.target.files];
      event.target.value = "";
      async function add() {
        const added = await upload(chosen);
        if (files.outputs[0]?.isSample) Object.assign(files, { outputs: [], references: [] });
        const isFresh = !files.outputs.length;
        files[zone.dataset.side].push(...added);
        drawFiles();
        changed(isFresh);
      }
      if (chosen.length) turn = turn.then(() => attempt(add, { busy: zone, problem: $("#file-problem") }));
    });
  }
  // A file that misses a zone would otherwise replace the page.
  for (const name of ["dragover", "drop"]) {
    addEventListener(name, (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
  }
}
