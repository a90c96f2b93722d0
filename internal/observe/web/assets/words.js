// All that the script says of its own. Every other text comes from the server.

const count = n => n.toLocaleString("en");
const asOf = time => time ? ` This is what it showed at ${time.toLocaleTimeString()}.` : "";

export const words = {
  gone: time => `The server does not answer. Its program may have ended.${asOf(time)}`,
  hung: time => `The server is not answering. Its program may be busy, stopped or hung.${asOf(time)}`,
  refused: (status, text, time) => `The server answers with error ${status}: ${text}.${asOf(time)}`,
  replaced: (before, now) => `Another program has taken this address. This page showed ${before}, and now shows ${now}.`,
  actionFailed: (label, reason) => `${label}: ${reason}`,
  noAnswer: "the server did not answer, so it may not have been done",
  lastSeen: state => `was ${state}`,
  heldForSelection: "Paused while text is selected",
  heldForPointer: "Paused while you point at a row",

  fix: "Fix: ",
  filter: "Filter",
  allStates: "all",
  count,
  noMatch: total => `None of the ${count(total)} rows matches.`,
  showAll: "Show all",
  range: (first, last, matches, total) =>
    `${count(first)}–${count(last)} of ${count(matches)}${matches < total ? ` that match, among ${count(total)}` : ""}`,
  pages: "Pages",
  first: "First",
  previous: "Previous",
  next: "Next",
  last: "Last",
  pageOf: (page, pages) => `Page ${count(page)} of ${count(pages)}`,
  rowsPerPage: "Rows",
};
