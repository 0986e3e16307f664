// Builds elements. A string is always a text node: nothing here, or elsewhere, parses markup.

/** @typedef {Node | string | false | null | undefined | Child[]} Child */
/** @typedef {Record<string, string | number | boolean | undefined | EventListener>} Attributes */

/**
 * @param {Child[]} children
 * @returns {(Node | string)[]}
 */
function flatten(children) {
  return children.flatMap((child) => (Array.isArray(child) ? flatten(child) : child || []));
}

/**
 * A function among the attributes listens for the event of that name.
 * @template {Element} Made
 * @param {Made} made
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function furnish(made, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      made.addEventListener(name, value);
    } else if (value !== undefined && value !== false) {
      made.setAttribute(name, String(value));
    }
  }
  made.append(...flatten(children));
  return made;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function html(tag, attributes = {}, ...children) {
  return furnish(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
export function svg(tag, attributes = {}, ...children) {
  return furnish(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @param {Element | null} control */
function identify(control) {
  return control?.getAttribute("data-key") ?? control?.getAttribute("href");
}

/**
 * Replaces what a place holds, and keeps the keyboard on the control of the same key or address.
 * @param {Element} place
 * @param {Child[]} children
 */
export function fill(place, ...children) {
  const key = place.contains(document.activeElement) && identify(document.activeElement);
  place.replaceChildren(...flatten(children));
  for (const control of key ? place.querySelectorAll("[data-key], [href]") : []) {
    if (identify(control) === key && control instanceof HTMLElement) {
      control.focus({ preventScroll: true });
      return;
    }
  }
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Draws only when the data has changed, so that polling leaves selected text alone.
 * @param {Element} place
 * @param {unknown} data
 * @param {() => Child} draw
 */
export function redraw(place, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(place) !== text) {
    drawn.set(place, text);
    fill(place, draw());
  }
}

/**
 * Scrolls a place, and not the page, so that one of its elements shows.
 * @param {Element} place
 * @param {string} selector
 */
export function reveal(place, selector) {
  const margin = 44; // Clear of a table's header, which stays in place.
  const box = place.querySelector(selector)?.getBoundingClientRect();
  const frame = place.getBoundingClientRect();
  /** @type {(before: number, after: number) => number} */
  const shift = (before, after) => Math.min(before - margin, 0) || Math.max(after + margin, 0);
  if (box) {
    place.scrollBy(
      shift(box.left - frame.left, box.right - frame.right),
      shift(box.top - frame.top, box.bottom - frame.bottom),
    );
  }
}
