// What has been typed into New study. It outlasts Back and a reload, until the study is made.

import { keep, kept } from "../address.js";

const KEY = "rate.new";

/** `fields` are by their ids, and `rubrics` are the edited ones, by the built-in rubric that each started from. */
export const draft = { fields: {}, rubrics: {}, ...kept(KEY) };

export const keepDraft = () => keep(KEY, draft);
export const dropDraft = () => keep(KEY, null);
