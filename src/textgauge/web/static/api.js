// Calls to the server's JSON API.

export class Problem extends Error {
  constructor({ cause, place = null, fix = null }, status = 0) {
    super(cause);
    Object.assign(this, { place, fix, status }); // status 0: the server did not answer
  }
}

export class NoAnswer extends Problem {
  constructor() {
    super({ cause: "the server does not answer.", fix: "check that it is running, then try again." });
  }
}

/** As `call`, for a caller that needs the headers too. */
export async function request(path, body, method, signal) {
  const options = { method: method ?? (body === undefined ? "GET" : "POST"), body, signal };
  if (body !== undefined && !(body instanceof FormData)) {
    options.body = JSON.stringify(body);
    options.headers = { "Content-Type": "application/json" };
  }
  let response;
  try {
    response = await fetch(path, options);
  } catch {
    throw new NoAnswer();
  }
  dispatchEvent(new Event("server-answered"));
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Problem(refusal.error ?? { cause: `the server answered ${response.status}.` }, response.status);
}

/** GET, or POST where there is a body: an object as JSON, or a FormData as an upload. A refusal throws a Problem. */
export async function call(path, body, method, signal) {
  const response = await request(path, body, method, signal);
  return response.status === 204 ? null : response.json();
}

/** A path with a query. Empty values are left out, and a list repeats its key. */
export function withQuery(path, values) {
  const pairs = Object.entries(values).flatMap(([key, value]) => [value].flat().map((each) => [key, each]));
  const query = String(new URLSearchParams(pairs.filter(([, value]) => (value ?? "") !== "")));
  return query ? `${path}?${query}` : path;
}

/** As `call`, and saves the answer as a file. Returns the warnings that came with it. */
export async function download(path, body) {
  const response = await request(path, body);
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("''")[1]);
  const content = await response.blob();
  const mark = link.download.endsWith(".csv") ? "\ufeff" : ""; // without it, Excel takes UTF-8 for its own code page
  link.href = URL.createObjectURL(new Blob([mark, content], { type: content.type }));
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
  return JSON.parse(response.headers.get("Textgauge-Warnings") ?? "[]");
}
