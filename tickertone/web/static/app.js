// Shows the view that the address names, and refreshes it when the store changes.
import { alertsView } from "./alerts.js";
import { picker } from "./controls.js";
import { dayView } from "./day.js";
import { h, nodes, pill, state } from "./dom.js";
import { entityView } from "./entity.js";
import { overviewView } from "./overview.js";
import { drawCharts } from "./plot.js";
import { priceView } from "./price.js";
import { currentRoute, get, linkTo, linkWith } from "./route.js";

const VIEWS = new Map(Object.entries({ overview: overviewView, entity: entityView, day: dayView, price: priceView, alerts: alertsView }));
const POLL_MS = 2000;
const STALE_MS = 60_000; // Prices, gaps and the time of day move without any new post.

const part = (id) => document.getElementById(id);
const shown = { request: 0, place: null, revision: null, time: 0 };

const focusKey = (node) => node.dataset.key ?? node.getAttribute("aria-label") ?? node.textContent;

/** Replace a part of the page, without taking the keyboard or an open control from the user. */
function fill(id, children, navigated) {
  const [slot, active] = [part(id), document.activeElement];
  const focused = slot.contains(active);
  if (focused && !navigated && active.matches("input, select")) return;
  const controls = () => [...slot.querySelectorAll("a, select, input")].filter((node) => focusKey(node) === focusKey(active));
  const position = focused ? controls().indexOf(active) : -1;
  const fresh = h("div", {}, children);
  if (focused && active.matches("input") && fresh.querySelector("input")) {
    // A date is typed a part at a time, so its field must outlive each change.
    return updateAround(slot, fresh, active);
  }
  slot.replaceChildren(...fresh.childNodes);
  if (focused) (controls()[position] ?? part("main")).focus({ preventScroll: true });
}

function updateAround(old, fresh, kept) {
  const freshChildren = [...fresh.childNodes];
  if (freshChildren.length !== old.childNodes.length) return old.replaceChildren(...freshChildren);
  [...old.childNodes].forEach((child, i) => {
    if (!child.contains(kept)) child.replaceWith(freshChildren[i]);
    else if (child !== kept) updateAround(child, freshChildren[i], kept);
  });
}

function showFrame(status, { page, query }, navigated) {
  const link = (name, ...text) => h("a", { href: linkTo(name), "data-key": name, "aria-current": page === name && !query.entity && "page" }, text);
  const entityPage = query.entity ? page : "entity";
  part("demo").hidden = !status.demo;
  fill("nav", [link("overview", "Overview"), link("alerts", "Alerts", status.open_alerts > 0 && pill(status.open_alerts, "open"))], navigated);
  fill("pickers", [
    status.entities.length > 0 && picker("Bank or ticker", [["", "Go to…"], ...status.entities.map((e) => [e.id, e.title])], query.entity ?? "",
      (entity) => (entity ? linkTo(entityPage, { entity, day: query.day }) : linkTo("overview"))),
    status.scorer && picker("Scorer", status.scorers.map((name) => [name, `Scorer: ${name}`]), status.scorer, (scorer) => linkWith({ scorer, measure: null })),
  ], navigated);
}

function emptyStore() {
  const code = (text) => h("code", {}, text);
  return state("No posts have been counted yet",
    ["Load a file with ", code("tickertone replay FILE"), ", go live with ", code("tickertone run"), ", or look around with ", code("tickertone demo"), "."],
    "This page fills in by itself as posts arrive.");
}

function failure(error) {
  const problem = state("This view cannot be shown", error.message, h("a", { class: "button", href: "#/" }, "Back to the overview"));
  problem.setAttribute("role", "alert");
  return { name: "Error", body: [problem] };
}

async function build(route, navigated) {
  const status = await get("status", { scorer: route.query.scorer });
  showFrame(status, route, navigated);
  const view = VIEWS.get(route.page);
  if (!view) throw new Error("There is no page at this address.");
  if (!status.last_day && route.page !== "alerts") return { name: "No posts yet", body: [emptyStore()] };
  return view(route.query, status);
}

async function show(navigated) {
  const request = ++shown.request;
  const route = currentRoute();
  if (navigated) part("body").setAttribute("aria-busy", "true");
  shown.time = Date.now();
  const view = await build(route, navigated).catch(failure);
  if (request !== shown.request) return;
  document.title = `${view.name} · tickertone`;
  fill("head", view.head ?? [], navigated);
  fill("body", nodes(view.body), navigated);
  part("body").removeAttribute("aria-busy");
  drawCharts();
  const place = `${route.page} ${route.query.entity}`;
  if (shown.place !== place) scrollTo(0, 0);
  shown.place = place;
}

async function poll() {
  const first = shown.request === 0;
  if (first || !document.hidden) {
    const revision = await get("revision").then((answer) => answer.revision, () => null);
    const message = revision ? "Auto-updating" : "Offline, retrying";
    if (part("live").textContent !== message) part("live").textContent = message;
    part("live").classList.toggle("offline", !revision);
    // A refresh would drop the text that the user is selecting, so it waits a while for them.
    const changed = revision !== shown.revision && getSelection().isCollapsed;
    const due = first || (revision && (changed || Date.now() - shown.time > STALE_MS));
    if (due || !revision) shown.revision = revision;
    if (due) await show(first);
  }
  setTimeout(poll, POLL_MS);
}

const systemDark = matchMedia("(prefers-color-scheme: dark)");
const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;
part("theme").addEventListener("click", () => {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  drawCharts();
});
systemDark.addEventListener("change", drawCharts);
part("skip").addEventListener("click", () => part("main").focus());
addEventListener("hashchange", () => show(true));
poll();
