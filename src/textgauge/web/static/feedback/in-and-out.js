// The ways into the store and out of it.

import { call, download, withQuery } from "../api.js";
import { checkSize } from "../controls.js";
import { $, attempt, copy, dropZone, show, showProblem } from "../ui.js";
import { inPageWords, query } from "./filters.js";

export function showCommand() {
  const time = new Date().toISOString().replace(/\.\d+/, "");
  const lines = [
    `curl ${location.origin}/api/feedback/events`,
    "-H 'Authorization: Bearer TOKEN'",
    "-H 'Content-Type: application/json'",
    `-d '{"id": "a1", "time": "${time}",\n       "user": "u7", "version": "v1", "input": "Hi",\n       "output": "Hello", "thumbs": "up"}'`,
  ];
  $("#curl").textContent = lines.join(" \\\n  ");
  $("#copy").addEventListener("click", () => copy($("#curl").textContent));
}

function sentence({ added, duplicates, skipped }) {
  const notes = [duplicates && `Already there: ${duplicates.toLocaleString()}.`, skipped && `Bad rows skipped: ${skipped.toLocaleString()}.`];
  return [`Added ${added.toLocaleString()} ${added === 1 ? "event" : "events"}.`, ...notes].filter(Boolean).join(" ");
}

export function takeImports(imported) {
  const form = $("#import");
  dropZone($(".drop", form));
  form.addEventListener("change", ({ target }) => target.files && showProblem($(".problem", form), null));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const data = new FormData();
    for (const [name, value] of new FormData(form)) {
      const values = value instanceof File ? [value] : value.split("\n").map((line) => line.trim());
      for (const each of values.filter(Boolean)) data.append(name, each);
    }
    async function send() {
      $("#imported").replaceChildren();
      $(".report", form).replaceChildren();
      checkSize(data.getAll("files"), form);
      const answer = await call("/api/feedback/import", data).catch((error) => {
        if (error.fix?.includes("“")) $("details", form).open = true; // the advice names a control in there
        inPageWords(error);
      });
      $("#imported").textContent = sentence(answer);
      show($(".report", form), answer.html);
      await imported(answer);
    }
    attempt(send, { busy: form, problem: $(".problem", form) });
  });
}

export function giveExits() {
  const form = $("#exits");
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const { since, until, version, tag, timezone } = query();
    const selection = { since, until, version, tag, timezone, size: form.elements.size.value };
    const kind = event.submitter.value;
    const asked = { sample: { ...selection, format: "csv" }, cases: { ...selection, max_rating: form.elements.max_rating.value } };
    async function give() {
      $("#given").replaceChildren();
      const warnings = await download(withQuery(`/api/feedback/${kind}`, asked[kind] ?? {})).catch(inPageWords);
      $("#given").textContent = warnings.map((text) => text[0].toUpperCase() + text.slice(1)).join(" ");
    }
    attempt(give, { busy: form, problem: $(".problem", form) });
  });
  form.addEventListener("input", () => $("#given").replaceChildren());
}
