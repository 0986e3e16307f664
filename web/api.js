// Calls the server with the token, which lasts as long as the tab.

/** @import {Json} from "./types.js" */

export const session = new EventTarget();

/** @param {string} token */
export function keepToken(token) {
  sessionStorage.setItem("token", token.trim());
}

export function hasToken() {
  return sessionStorage.getItem("token") !== null;
}

/**
 * Leaves out the empty values.
 * @param {Record<string, string | number | boolean | null | undefined>} values
 */
export function queryOf(values) {
  const pairs = Object.entries(values)
    .filter(([, value]) => (value ?? "") !== "")
    .map(([name, value]) => `${name}=${encodeURIComponent(String(value))}`);
  return pairs.length ? `?${pairs.join("&")}` : "";
}

/**
 * An id of 19 digits would be rounded as a number, so it keeps its own text.
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_name, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source
    ? /** @type {Json} */ (JSON).rawJSON(context.source)
    : value;
}

/**
 * @param {string} path
 * @param {RequestInit} request
 * @returns {Promise<Json>}
 */
async function call(path, request) {
  const token = (sessionStorage.getItem("token") ?? "").replace(/[^ -~]/g, "");
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  const reply = await fetch(`api/${path}`, { ...request, headers }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (reply.status === 401) {
    session.dispatchEvent(new Event("refused"));
  }
  if (!reply.headers.get("Content-Type")?.includes("json")) {
    throw new Error(`The server answered with status ${reply.status}.`);
  }
  const answer = JSON.parse(await reply.text(), keepDigits);
  if (!reply.ok) {
    throw new Error(answer.message, { cause: reply.status });
  }
  return answer;
}

/**
 * @param {string} path
 * @param {Parameters<typeof queryOf>[0]} query
 */
export function get(path, query = {}) {
  return call(path + queryOf(query), {});
}

/**
 * @param {string} path
 * @param {object} [body]
 */
export function post(path, body) {
  return call(path, { method: "POST", body: JSON.stringify(body) });
}

/**
 * Does the work now, and again after each pause until it returns false. It rests while the tab is
 * hidden. Only the first failure is thrown: the header tells of a server that has gone away.
 * @param {AbortSignal} signal
 * @param {number} pause In milliseconds.
 * @param {() => Promise<unknown>} work
 */
export async function poll(signal, pause, work) {
  const again = async () => {
    if (!signal.aborted && (document.hidden || (await work().catch(() => true)) !== false)) {
      setTimeout(again, pause);
    }
  };
  if ((await work()) !== false) {
    setTimeout(again, pause);
  }
}
