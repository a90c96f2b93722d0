// Keeps the document showing the server's Page for its address, and acts on what the reader does.
import { absolute, dataAddress, resolve, withView } from "./address.js";
import { drawEdges } from "./charts.js";
import { setStale } from "./dom.js";
import { headerParts, mainParts } from "./layout.js";
import { get, post } from "./server.js";
import { isClicking, keepingPlace, update } from "./update.js";
import { words } from "./words.js";

const refreshInterval = 1000; // in milliseconds, as are the others
const longestInterval = 3000; // for a page that is costly to make, so that watching does not slow the driver
const retryInterval = 200; // for an update that had to wait
const typingPause = 200;

let page = null; // the latest from the server
let pageAddress = null; // that it came from
let trouble = null; // why the page may be out of date
let request = new AbortController();
let nextRefresh, nextDraw;

function say(id, text) {
  const notice = document.getElementById(id);
  notice.hidden = !text;
  if (notice.textContent !== (text ?? "")) notice.textContent = text;
}

// draw shows the page. Unless the reader has asked for the change, it waits for whatever the reader is doing.
function draw(asked) {
  clearTimeout(nextDraw);
  if (!page) return;
  let complete = asked || !isClicking();
  if (complete) {
    document.title = `${page.Title} · ${page.Owner.Text} · Flint`;
    const context = [location.search, !!trouble];
    keepingPlace(() => {
      const header = update(document.querySelector("header"), headerParts(page), context, asked);
      const main = update(document.querySelector("main"), mainParts(page), context, asked);
      complete = header && main;
    });
    drawEdges();
  }
  if (!complete) nextDraw = setTimeout(draw, retryInterval);
}

function setTrouble(text) {
  trouble = text;
  say("offline", text);
  setStale(!!text);
}

function accept(fresh, address) {
  if (page?.Identity && fresh.Identity && page.Identity !== fresh.Identity) {
    say("notice", words.replaced(`${page.Owner.Text} (${page.Identity})`, `${fresh.Owner.Text} (${fresh.Identity})`));
  }
  page = fresh;
  pageAddress = address;
}

// refresh asks the server now, and again every second. Of a page that cannot change it only asks for a sign of life.
async function refresh(asked) {
  clearTimeout(nextRefresh);
  request.abort();
  request = new AbortController();
  const { signal } = request;
  const address = dataAddress();
  const isSettled = page && !page.Live && !trouble && !asked && address === pageAddress;
  const onSlow = text => {
    setTrouble(text);
    draw(false);
  };
  const began = performance.now();
  const answer = isSettled
    ? await get(absolute(resolve("/assets/icon.svg")), () => page, signal, onSlow)
    : await get(address, response => response.json(), signal, onSlow);
  if (signal.aborted) return; // a later request has taken over
  const interval = Math.min(Math.max(refreshInterval, 5 * (performance.now() - began)), longestInterval);
  nextRefresh = setTimeout(() => document.hidden || refresh(false), interval);

  const isFirst = !page && answer.value;
  if (answer.value) accept(answer.value, address);
  setTrouble(answer.trouble);
  draw(asked || isFirst);
  if (isFirst) {
    restorePlace();
    performance.mark("drawn"); // for whoever measures how long a page takes to open
  }
}

// The browser cannot find a fragment or an earlier scroll position by itself, since the document is empty at first.
function restorePlace() {
  if (history.state?.scrollY) scrollTo(0, history.state.scrollY);
  else document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

function rememberPlace() {
  if (page) history.replaceState({ scrollY }, "");
}

async function followViewLink(link) {
  const section = link.closest("section");
  rememberPlace();
  history.pushState(null, "", link.href);
  await refresh(true);
  if (section.getBoundingClientRect().top < 0 && link.closest(".pager")) section.scrollIntoView();
}

async function press(button) {
  // The button may have been drawn again by the time that the reader has answered.
  const { post: path, question } = button.dataset;
  const label = button.textContent;
  if (trouble || !confirm(question)) return;
  const failure = await post(path);
  say("notice", failure && words.actionFailed(label, failure));
  refresh(true);
}

addEventListener("click", event => {
  const link = event.target.closest("a[data-view]");
  const button = event.target.closest("button[data-post]");
  const wantsNewTab = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (link && !wantsNewTab) {
    event.preventDefault();
    followViewLink(link);
  } else if (button) {
    press(button);
  } else if (event.target.closest("a")) {
    rememberPlace();
  }
});

addEventListener("input", ({ target }) => {
  history.replaceState(null, "", withView(target.dataset.table, { filter: target.value }));
  request.abort();
  clearTimeout(nextRefresh);
  nextRefresh = setTimeout(refresh, typingPause, true);
});

addEventListener("popstate", () => refresh(true).then(restorePlace));
addEventListener("beforeunload", rememberPlace);
addEventListener("resize", drawEdges);
document.addEventListener("visibilitychange", () => document.hidden || refresh(false));

refresh(true);
