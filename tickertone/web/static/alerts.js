import { csvButton, entityHead, paged, rangeControls, title, toolbar } from "./controls.js";
import { card, clock, h, moment, muted, notice, number, outsideLink, percent, pill, state, table } from "./dom.js";
import { get, linkTo } from "./route.js";

const DEFAULT_SPAN = "all";

function period({ start, end, open, timezone }) {
  if (open) return `Since ${moment(start)} ${timezone}`;
  return `${moment(start)} to ${start.slice(0, 10) === end.slice(0, 10) ? clock(end) : moment(end)} ${timezone}`;
}

function alertItem(alert, explain) {
  const why = alert.entity && linkTo("day", { entity: alert.entity, day: alert.flagged_at.slice(0, 10) });
  const links = alert.examples.filter((post) => post.url).map((post, i) => outsideLink(post.url, `Example ${i + 1}`));
  return h("li", {},
    h("div", { class: "row" }, alert.open && pill("Open", "open"), h("h3", {}, alert.title), h("span", { class: "muted small" }, period(alert))),
    h("p", {}, alert.detail),
    why && h("div", { class: "row small" },
      alert.topics.map(({ topic, share }) => pill(`${topic} ${percent(share)}`, "negative")), links, explain && h("a", { href: why }, "See why →")));
}

export const alertList = (alerts, { explain = true } = {}) => h("ul", { class: "list" }, alerts.map((alert) => alertItem(alert, explain)));

function sourceTable(sources) {
  const dollars = (spend, period) =>
    [spend?.[period], spend?.[`${period}_cap`]].filter((sum) => sum != null).map((sum) => `$${sum.toFixed(2)}`).join(" of ") || "–";
  return card({ title: "Live sources" }, table([
    ["Source", (s) => s.name],
    ["State", (s) => [pill(s.state, s.state === "reading" ? "positive" : "negative"), " ", s.problem && muted(s.problem)], "left"],
    ["Spent today", (s) => dollars(s.spend, "day")],
    ["This month", (s) => dollars(s.spend, "month"), "wide-only"],
  ], sources));
}

export async function alertsView({ entity, scorer, span = DEFAULT_SPAN, from, to }, status) {
  const query = { entity, scorer, span, from, to };
  const data = await get("alerts", query);
  const watched = status.entities.find((each) => each.id === entity?.toLowerCase());
  const tools = toolbar(rangeControls(data, DEFAULT_SPAN), csvButton("alerts", query));
  const about = data.total > data.alerts.length ? `The latest ${number(data.alerts.length)} of ${number(data.total)}. Narrow the range for the rest.` : "Open ones first, then the newest.";
  const none = state("No alerts in this range", "Surges are measured against each name’s own pattern for the hour and weekday, which takes three days of posts to learn.");
  return {
    name: "Alerts",
    head: watched ? [entityHead(watched), tools] : [title("Alerts", "Surges, silent sources and spend caps", tools)],
    body: [
      data.scanning && notice("Still looking through history for past surges. They appear here as they are found."),
      !watched && status.sources.length > 0 && sourceTable(status.sources),
      data.total ? card({ title: `${number(data.total)} episode${data.total === 1 ? "" : "s"}`, about }, paged("rows", data.alerts, 30, alertList)) : h("div", { class: "card" }, none),
    ],
  };
}
