// Requests to the server, and what became of them.
import { absolute } from "./address.js";
import { words } from "./words.js";

const patience = 2000; // after which the reader is told that the server does not answer, in milliseconds
const timeLimit = 30_000; // after which a request is given up
const proxyStatuses = [502, 503, 504]; // with which a proxy says that the server has gone

let lastAnswer = null;

async function complaintOf(response) {
  const isPlain = response.headers.get("Content-Type")?.startsWith("text/plain");
  return isPlain ? (await response.text()).trim().slice(0, 300) : response.statusText;
}

// get returns { value } with what read makes of the answer, or { trouble } with a sentence for the reader.
// It calls onSlow with such a sentence if the answer is late, and goes on waiting.
export async function get(address, read, signal, onSlow) {
  const slow = setTimeout(() => onSlow(words.hung(lastAnswer)), patience);
  try {
    const response = await fetch(address, {
      cache: "no-store",
      signal: AbortSignal.any([signal, AbortSignal.timeout(timeLimit)]),
    });
    if (proxyStatuses.includes(response.status)) return { trouble: words.gone(lastAnswer) };
    if (!response.ok) return { trouble: words.refused(response.status, await complaintOf(response), lastAnswer) };
    const value = await read(response);
    lastAnswer = new Date();
    return { value };
  } catch (error) {
    return { trouble: error.name === "TimeoutError" ? words.hung(lastAnswer) : words.gone(lastAnswer) };
  } finally {
    clearTimeout(slow);
  }
}

// post returns why a button's request failed, or null.
export async function post(path) {
  try {
    const response = await fetch(absolute(path), { method: "POST", signal: AbortSignal.timeout(timeLimit) });
    return response.ok ? null : await complaintOf(response);
  } catch {
    return words.noAnswer;
  }
}
