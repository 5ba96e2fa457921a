// The organiser's list of raters: their links and their progress.

import { withQuery } from "../api.js";
import { $, attempt, copy, el, toast, counted } from "../ui.js";
import { confirmed } from "./confirm.js";
import { measure, unit } from "./words.js";

const LOOPBACK = /^(localhost|127\.[\d.]+|\[::1\]|0\.0\.0\.0)$/;

const tile = (name, figure, note) => el("div", {}, el("dt", {}, name), el("dd", {}, figure, el("small", {}, note)));

/** Returns the function that draws the study's progress. */
export function ratersPanel(study, change) {
  const [list, problem] = [$("#rater-list"), $("#raters-problem")];
  const links = []; // as drawn. A row is redrawn only when its link changes, so that focus and selection stay

  async function setLink(rater, at, withdraw) {
    const action = withdraw ? "Withdraw" : "Replace";
    const consequence = `The ${withdraw ? "" : "old "}link stops working. Their answers are kept${withdraw ? ", and you can give them a new link later" : ""}.`;
    if (rater.link && !(await confirmed(`${action} the link of ${rater.name}?`, consequence, action))) return;
    const who = { study, rater: rater.name };
    const request = withdraw ? [withQuery("/api/rate/link", who), undefined, "DELETE"] : ["/api/rate/link", who];
    await attempt(() => change(...request), { problem });
    $("button", list.children[at]).focus();
  }

  function row(rater, at) {
    const url = location.origin + rater.link;
    const button = (name, label, onclick, kind = "") => el("button", { type: "button", class: `small ${kind}`, "aria-label": label, onclick }, name);
    const actions = rater.link
      ? [
          button("Copy link", `Copy link of ${rater.name}`, () => copy(url), "primary"),
          button("Replace", `Replace the link of ${rater.name}`, () => setLink(rater, at, false)),
          button("Withdraw", `Withdraw the link of ${rater.name}`, () => setLink(rater, at, true)),
        ]
      : button("New link", `New link for ${rater.name}`, () => setLink(rater, at, false));
    return el(
      "li",
      { class: "rater" },
      el("div", { class: "measure" }),
      rater.link
        ? el("input", { readonly: true, value: url, "aria-label": `Link of ${rater.name}`, onfocus: (event) => event.target.select() })
        : el("span", { class: "badge warn" }, "Link withdrawn"),
      el("div", { class: "row actions" }, actions),
    );
  }

  $("#local").hidden = !LOOPBACK.test(location.hostname);
  $("#add").addEventListener("submit", (event) => {
    event.preventDefault();
    async function add() {
      await change("/api/rate/raters", { study, names: [$("#new-rater").value] });
      $("#new-rater").value = "";
      $("button", list.lastElementChild).focus();
      toast("Added. Send them their link.");
    }
    attempt(add, { busy: $("#add"), problem });
  });
  $("#stranded button").addEventListener("click", async () => {
    await attempt(() => change("/api/rate/raters", { study }), { busy: $("#stranded"), problem });
    $("#new-rater").focus();
    if ($("#stranded").hidden) toast("Shared out. Tell raters who had finished that there is more.");
  });

  return (status) => {
    const { raters, task } = status;
    const finished = raters.filter((each) => each.n_done === each.n).length;
    $("#tiles").replaceChildren(
      tile("Rated", `${status.n_rated} of ${status.n}`, `${unit(task)}s, by at least one rater`),
      tile("Raters finished", `${finished} of ${raters.length}`, "have answered their whole list"),
      tile("Overlap", `${status.n_shared} of ${status.n_items}`, "items go to every rater"),
    );
    raters.forEach((rater, at) => {
      if (at === links.length) list.append(row(rater, at));
      else if (links[at] !== rater.link) list.children[at].replaceWith(row(rater, at));
      links[at] = rater.link;
      list.children[at].firstChild.replaceWith(measure(rater.name, rater.n_done, rater.n));
    });
    $("#stranded").hidden = !status.n_stranded;
    $("#stranded span").textContent = `Left unrated by raters without a link: ${counted(status.n_stranded, unit(task))}.`;
    $("#stranded button").hidden = !raters.some((each) => each.link);
  };
}
