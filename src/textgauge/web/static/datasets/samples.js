// Made-up data sets, which take the same way as a user's own files.

import { Problem } from "../api.js";
import { upload } from "./files.js";

const SAMPLES = {
  translation: { outputs: ["hasty.txt", "careful.txt"], references: ["reference.txt"], request: { task: "translation", lang: "en" } },
  classification: { outputs: ["tickets.csv"], references: [], request: { task: "classification", systems: "model", by: ["channel"] } },
};

async function fetched(name) {
  const response = await fetch(`/static/datasets/samples/${name}`).catch(() => {
    throw new Problem({ cause: "the server does not answer.", fix: "check that it is running, then try again." });
  });
  return new File([await response.blob()], name);
}

export async function uploadSample(name) {
  const { outputs, references, request } = SAMPLES[name];
  const files = await upload(await Promise.all([...outputs, ...references].map(fetched)));
  const marked = files.map((file) => ({ ...file, isSample: true }));
  return { files: marked, request: { ...request, outputs } };
}
