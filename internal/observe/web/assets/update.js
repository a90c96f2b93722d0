// Brings the document up to date without disturbing its reader. Elements are changed in place, so they keep their
// focus and their scrolling. A part that is being clicked, pointed at or selected waits for its turn.
import { Idiomorph } from "./idiomorph/idiomorph.esm.js";
import { words } from "./words.js";

const controls = "a, button, summary";
const aimingTime = 1500; // from the pointer's arrival at a control to its click, in milliseconds

const drawnFrom = new WeakMap(); // what each part's element was last drawn from
let pressed = false;
let aimingUntil = 0;

for (const type of ["pointerdown", "pointerup", "pointermove"]) {
  addEventListener(type, event => pressed = event.buttons !== 0, true);
}
for (const type of ["pointercancel", "contextmenu", "blur"]) {
  addEventListener(type, () => pressed = false);
}
addEventListener("pointermove", event => {
  aimingUntil = event.target.closest?.(controls) ? performance.now() + aimingTime : 0;
});

// isClicking tells whether any change might move something from under a click.
export function isClicking() {
  return pressed || performance.now() < aimingUntil;
}

// wouldMoveRow tells whether the pointer rests on a control in a row that has another place in fresh.
function wouldMoveRow(old, fresh) {
  if (!matchMedia("(hover: hover)").matches && navigator.maxTouchPoints) return false; // a tap leaves :hover behind
  const row = old.querySelector(`tbody :is(${controls}):hover`)?.closest("tr");
  return !!row && fresh?.querySelector("tbody")?.rows[row.sectionRowIndex]?.id !== row.id;
}

// reasonToHold says why an element must stay as it is, if it must. Fresh is null if it is to be removed.
function reasonToHold(old, fresh) {
  const selection = getSelection();
  if (!selection.isCollapsed && selection.containsNode(old, true)) return words.heldForSelection;
  return wouldMoveRow(old, fresh) ? words.heldForPointer : null;
}

function morph(old, fresh) {
  // Whether a fold is open is the reader's choice, of which fresh knows nothing.
  Idiomorph.morph(old, fresh, { callbacks: { beforeAttributeUpdated: name => name !== "open" } });
}

// update makes the children of parent show parts, and reports whether all of them do. Context is whatever else
// their drawing depends on. With force, nothing waits.
export function update(parent, parts, context, force) {
  let complete = true;
  const mayChange = (old, fresh) => {
    const reason = !force && reasonToHold(old, fresh);
    if (reason) {
      old.dataset.held = reason;
      complete = false;
    }
    return !reason;
  };
  const olds = new Map([...parent.children].map(child => [child.id, child]));
  let previous = null;
  for (const { id, data, draw } of parts) {
    const source = JSON.stringify([data, context]);
    let element = olds.get(id);
    olds.delete(id);
    if (!element) {
      element = draw(data, id);
      parent.insertBefore(element, previous ? previous.nextSibling : parent.firstChild);
      drawnFrom.set(element, source);
    } else if (drawnFrom.get(element) !== source || element.dataset.held) {
      const fresh = draw(data, id);
      if (mayChange(element, fresh)) {
        morph(element, fresh);
        drawnFrom.set(element, source);
      }
    }
    previous = element;
  }
  for (const old of olds.values()) {
    if (mayChange(old, null)) old.remove();
  }
  return complete;
}

// keepingPlace runs change, and then scrolls so that the section in view is where it was, whatever has grown above it.
export function keepingPlace(change) {
  const top = section => section.getBoundingClientRect().top;
  const sections = [...document.querySelectorAll("main > *")];
  const anchor = scrollY > 0 && (sections.find(section => section.matches(":hover")) ??
    sections.find(section => section.getBoundingClientRect().bottom > innerHeight / 3));
  const before = anchor && top(anchor);
  change();
  if (anchor?.isConnected && top(anchor) !== before) scrollBy(0, top(anchor) - before);
}
