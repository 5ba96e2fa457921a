// Made-up data sets, which take the same way as a user's own files.

import { NoAnswer } from "../api.js";
import { upload } from "./files.js";

const SAMPLES = {
  translation: { outputs: ["hasty.txt", "careful.txt"], references: ["reference.txt"], request: { task: "translation", lang: "en" } },
  classification: { outputs: ["tickets.csv"], references: [], request: { task: "classification", systems: "model", by: ["channel"] } },
  experiment: { outputs: ["experiment.csv"], references: [], request: { systems: "system", sets: "pair", runs: "seed" } },
};

async function fetched(name) {
  const response = await fetch(`/static/datasets/samples/${name}`).catch(() => {
    throw new NoAnswer();
  });
  return new File([await response.blob()], name);
}

export async function uploadSample(name) {
  const { outputs, references, request } = SAMPLES[name];
  const files = await upload(await Promise.all([...outputs, ...references].map(fetched)));
  const marked = files.map((file) => ({ ...file, isSample: true }));
  return { files: marked, request: { ...request, outputs } };
}
