// The pieces that several pages are made of.
import { queryOf } from "./api.js";
import { fill, html } from "./dom.js";
import { count, words } from "./format.js";

/** @import {Child} from "./dom.js" */

const MOST_CHARACTERS = 50_000;

/**
 * @param {string[]} parts
 * @param {Parameters<typeof queryOf>[0]} query
 */
export function address(parts, query = {}) {
  return `#/${parts.map(encodeURIComponent).join("/")}${queryOf(query)}`;
}

/**
 * @param {Child} text
 * @param {Parameters<typeof address>} target
 */
export function link(text, ...target) {
  return html("a", { href: address(...target) }, text);
}

/**
 * @param {string} text
 * @param {EventListener} click
 * @param {string} [look]
 */
export function button(text, click, look) {
  return html("button", { type: "button", class: look, "data-key": text, click }, text);
}

/**
 * The style sheet gives each status a colour and a mark.
 * @param {string} status
 */
export function badge(status, text = words(status)) {
  return html("span", { class: `badge ${status}` }, text);
}

/** @param {Child[]} text */
export function muted(...text) {
  return html("span", { class: "muted" }, text);
}

/** @param {Child[]} text */
export function empty(...text) {
  return html("p", { class: "empty" }, text);
}

/** @param {unknown} error */
export function failure(error) {
  const text = error instanceof Error ? error.message : String(error);
  return html("p", { class: "notice Failed", role: "alert" }, text);
}

/**
 * @param {Child} title
 * @param {Child[]} tools
 */
export function heading(title, ...tools) {
  return html("div", { class: "heading" }, html("h1", {}, title), html("div", {}, tools));
}

/**
 * @param {Child} title
 * @param {Child} content
 * @param {Child[]} tools
 */
export function card(title, content, ...tools) {
  const head = html("div", { class: "head" }, html("h2", {}, title), html("div", {}, tools));
  return html("section", { class: "card" }, head, content);
}

/**
 * A place that shows its content when that has come, or why it has not.
 * @param {Promise<Child>} content
 */
export function later(content) {
  const place = html("div", {}, empty("Loading…"));
  content.catch(failure).then((child) => fill(place, child));
  return place;
}

/**
 * @template Row
 * @param {Row[]} rows
 * @param {[title: string, cell: (row: Row) => Child, look?: string][]} columns
 * @param {string} ifEmpty
 */
export function table(rows, columns, ifEmpty = "None.") {
  const titles = columns.map(([title, , look]) => html("th", { scope: "col", class: look }, title));
  const lines = rows.map((row) =>
    html(
      "tr",
      {},
      columns.map(([, cell, look]) => html("td", { class: look }, cell(row))),
    ),
  );
  const parts = [html("thead", {}, html("tr", {}, titles)), html("tbody", {}, lines)];
  return rows.length ? html("div", { class: "scroll" }, html("table", {}, parts)) : empty(ifEmpty);
}

/**
 * Leaves out the empty ones.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  const pairs = Object.entries(values)
    .filter(([, value]) => value)
    .map(([name, value]) => html("div", {}, html("dt", {}, name), html("dd", {}, value)));
  return html("dl", { class: "facts" }, pairs);
}

/**
 * A value in full, or its start if it is long enough to slow the page down.
 * @param {unknown} value
 */
export function code(value) {
  const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  const block = html("pre", { tabindex: 0 }, text.slice(0, MOST_CHARACTERS));
  const more = button(`Show all ${count(text.length)} characters`, () => {
    block.textContent = text;
    block.focus();
    more.remove();
  });
  return [block, text.length > MOST_CHARACTERS && more];
}

/**
 * @param {string} label
 * @param {[value: string, text: string][]} options
 * @param {string} chosen
 * @param {(value: string) => void} change
 */
export function choice(label, options, chosen, change) {
  const select = html(
    "select",
    { "aria-label": label, "data-key": label, change: () => change(select.value) },
    options.map(([value, text]) => html("option", { value, selected: value === chosen }, text)),
  );
  return select;
}

/**
 * @param {string} all What the choice of none is called.
 * @param {string[]} statuses
 * @returns {[string, string][]}
 */
export function statusOptions(all, statuses) {
  return ["", ...statuses].map((status) => [status, words(status) || all]);
}

/**
 * @param {Child} label
 * @param {HTMLElement} control
 */
export function field(label, control) {
  return html("label", {}, html("span", {}, label), control);
}

/**
 * Asks before an action. If the action fails, the form stays open and says why.
 * @param {string} title
 * @param {Child} content
 * @param {string} verb
 * @param {() => Promise<unknown>} act
 */
export function ask(title, content, verb, act) {
  const problem = html("div");
  const confirm = html("button", { class: "primary" }, verb);
  let isBusy = false;
  /** @param {Event} event */
  const submit = async (event) => {
    event.preventDefault();
    if (!isBusy) {
      isBusy = true;
      await act().then(
        () => dialog.close(),
        (error) => fill(problem, failure(error)),
      );
      isBusy = false;
    }
  };
  const close = button("Close", () => dialog.close());
  const form = html("form", { submit }, html("h2", {}, title), content, problem);
  form.append(html("div", { class: "buttons" }, confirm, close));
  const dialog = html("dialog", { "aria-label": title, close: () => dialog.remove() }, form);
  document.body.append(dialog);
  dialog.showModal();
}
