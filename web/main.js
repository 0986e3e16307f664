// Takes the token, keeps the header current, and shows the page that the address names.
import { get, hasToken, keepToken, poll, session } from "./api.js";
import { fill, html } from "./dom.js";
import { showComparisons } from "./pages/comparisons.js";
import { showFindings } from "./pages/findings.js";
import { showItems } from "./pages/items.js";
import { showRuns } from "./pages/runs.js";
import { showTable, showTables } from "./pages/tables.js";
import { showTrigger, showTriggers } from "./pages/triggers.js";
import { showRun } from "./run/page.js";
import { address, failure, field } from "./widgets.js";

/** @typedef {(page: import("./types.js").Page) => Promise<void>} Show */

/** @type {{name: string, title: string, list: Show, one?: Show}[]} */
const PAGES = [
  { name: "runs", title: "Runs", list: showRuns, one: showRun },
  { name: "items", title: "Items", list: showItems },
  { name: "triggers", title: "Triggers", list: showTriggers, one: showTrigger },
  { name: "tables", title: "Tables", list: showTables, one: showTable },
  { name: "findings", title: "Findings", list: showFindings },
  { name: "comparisons", title: "Comparisons", list: showComparisons },
];

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

let visit = new AbortController();

async function showStatus() {
  const status = await get("status").catch((error) => ({ problem: error.message }));
  if (status.workspace) {
    part("#workspace").textContent = status.workspace;
    part("#queue").textContent = `${status.running} running · ${status.queued} queued`;
  }
  part("#problem").hidden = !status.problem || visit.signal.aborted;
  if (part("#problem").textContent !== (status.problem ?? "")) {
    part("#problem").textContent = status.problem ?? "";
  }
}

function askForToken() {
  if (visit.signal.aborted) {
    return;
  }
  visit.abort();
  const token = html("input", { type: "password", required: true, autocomplete: "off" });
  /** @param {Event} event */
  const submit = (event) => {
    event.preventDefault();
    keepToken(token.value);
    showPage();
  };
  const form = html(
    "form",
    { class: "card sign-in", submit },
    html("h1", {}, "Sign in"),
    html("p", {}, "Paste the token from the file “token” in the server’s data folder."),
    hasToken() && failure("The server refused that token."),
    field("Token", token),
    html("button", { class: "primary" }, "Sign in"),
  );
  fill(part("main"), form);
  token.focus();
}

async function showPage() {
  if (location.hash.startsWith("#token=")) {
    keepToken(location.hash.slice("#token=".length));
    history.replaceState(null, "", address(["runs"]));
  }
  visit.abort();
  visit = new AbortController();
  if (!hasToken()) {
    return askForToken();
  }
  const [path, search] = location.hash.slice(2).split("?");
  const [name, ...rest] = path.split("/");
  const page = PAGES.find((known) => known.name === name) ?? PAGES[0];
  const links = PAGES.map((to) =>
    html("a", { href: address([to.name]), "aria-current": to === page && "page" }, to.title),
  );
  const root = html("div", { class: "page" });
  fill(part("nav"), links);
  fill(part("main"), root);
  part("main").focus();
  scrollTo(0, 0);
  document.title = `${page.title} · weft`;
  poll(visit.signal, 3000, showStatus);
  try {
    const parts = rest.map(decodeURIComponent);
    const show = (parts[0] && page.one) || page.list;
    await show({ root, parts, query: new URLSearchParams(search), signal: visit.signal });
  } catch (error) {
    fill(root, failure(error));
  }
}

session.addEventListener("refused", askForToken);
addEventListener("hashchange", showPage);
showPage();
