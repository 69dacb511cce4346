// Asking the server.

export const GONE = 410;
export const NO_FACE = 422;
// The server has considered these requests, so asking again would change nothing.
const FINAL = [400, GONE, 413, NO_FACE, 500];
const UNREACHABLE = "Latentia cannot be reached. Check the connection, and that it still runs.";

export const address = (path, query) =>
  `${path}?${new URLSearchParams({ q: JSON.stringify(query) })}`;

/** The answer, as JSON or as a file. An error has a `status`, and `passing` if a retry may help. */
export async function ask(url, options) {
  let response, text;
  try {
    response = await fetch(url, options);
    const json = response.headers.get("Content-Type") === "application/json";
    if (response.ok) return await (json ? response.json() : response.blob());
    text = await response.text();
  } catch {
    // The connection failed, before the answer or in the middle of it.
  }
  const status = response?.status;
  // A gateway in between answers with a page of its own.
  const message = text && status <= 500 ? text : UNREACHABLE;
  throw Object.assign(new Error(message), { status, passing: !FINAL.includes(status) });
}
