import { alertList } from "./alerts.js";
import { dailyFigure, totalsFigure } from "./charts.js";
import { csvButton, paged, rangeControls, title, toolbar } from "./controls.js";
import { card, change, dayName, h, meter, muted, number, percent, pill, rangeName, table } from "./dom.js";
import { chart } from "./plot.js";
import { get, linkTo } from "./route.js";

const DEFAULT_SPAN = "30";

function sparkline({ positive, negative }) {
  const [up, down] = [Math.max(...positive, 1), Math.max(...negative, 1)];
  const width = positive.length > 100 ? 1 : 0.72;
  const bars = (style, values, top, height) =>
    h("path", { class: style, d: values.map((v, i) => (height(v) ? `M${i} ${top}v${height(v)}h${width}V${top}z` : "")).join("") });
  return h("svg", { class: "spark", viewBox: `0 0 ${positive.length} ${up + down}`, preserveAspectRatio: "none", "aria-hidden": "true" },
    bars("gap", positive, 0, (v) => v == null && up + down), bars("up", positive, up, (v) => -v), bars("down", negative, up, (v) => v));
}

function sideBySide(data, open) {
  const name = (e) => [
    h("a", { href: linkTo("entity", { entity: e.id }) }, e.title),
    open.some((alert) => alert.entity === e.id) && pill("Alert", "open"),
    e.counts.negative == null ? pill("Gap") : e.coverage != null && e.coverage < 0.95 && pill(`${percent(e.coverage)} read`),
  ];
  const columns = [
    ["Name", name],
    ["Negative", (e) => h("strong", {}, number(e.counts.negative))],
    ["vs usual", (e) => change(e.counts.negative, e.usual.negative, "negative"), "left"],
    ["Positive", (e) => h("strong", {}, number(e.counts.positive))],
    ["vs usual", (e) => change(e.counts.positive, e.usual.positive, "positive"), "left wide-only"],
    ["Share of voice", (e) => h("span", { class: "voice" }, meter(e.share_of_voice), percent(e.share_of_voice)), "wide-only"],
    ["Trend", (e) => sparkline(e.daily), "wide-only"],
    ["Reasons", (e) => h("a", { href: linkTo("day", { entity: e.id, day: e.day }), "aria-label": `Why: ${e.title}` }, "Why →"), "wide-only"],
  ];
  const about = data.is_today ? "Against its usual level in the last four weeks, up to this time of day." : "Against its usual level in the four weeks before.";
  return card({ title: data.is_today ? "Today so far" : dayName(data.day, "long"), about }, paged("rows", data.entities, 15, (rows) => table(columns, rows)));
}

function dailyPlots(data, entities) {
  const plot = (e) => h("div", {},
    h("h3", {}, h("a", { href: linkTo("entity", { entity: e.id }) }, e.title)),
    chart(`Daily positive and negative posts: ${e.id}`, 150, dailyFigure(data.days, e.daily), (day) => linkTo("day", { entity: e.id, day })));
  return card({ title: "Day by day", about: "Positive posts up, negative posts down. Each plot has its own scale. Click a day to see why." },
    paged("plots", entities, 12, (some) => h("div", { class: "multiples", style: `--least:${some.length % 4 ? 320 : 260}px` }, some.map(plot))));
}

function subtitle(data, status) {
  const day = dayName(data.day, "long");
  if (data.is_today) return day;
  return data.day === status.last_day ? `No posts yet today. Showing ${day}, the latest day with counts.` : `Showing ${day}, the last day of the range.`;
}

export async function overviewView({ scorer, span = DEFAULT_SPAN, from, to }, status) {
  const data = await get("overview", { scorer, span, from, to });
  const range = { scorer, from: data.from, to: data.to };
  const [{ alerts: open }, { alerts, total }] = await Promise.all([get("alerts", { scorer, open: true }), get("alerts", { ...range, limit: 4 })]);
  const volume = (e) => e.totals.positive + e.totals.negative + e.totals.neutral;
  const busiest = data.entities.toSorted((a, b) => volume(b) - volume(a));
  const top = busiest.slice(0, 12);
  const allAlerts = total > 0 && h("a", { href: linkTo("alerts") }, "All alerts →");
  return {
    name: "Overview",
    head: [title("Overview", subtitle(data, status), toolbar(rangeControls(data, DEFAULT_SPAN), csvButton("counts", range)))],
    body: [
      open.length > 0 && card({ title: "Open alerts", tone: "urgent" }, alertList(open)),
      sideBySide(data, open),
      dailyPlots(data, busiest),
      h("div", { class: "columns" },
        card({ title: "Totals", about: rangeName(data) + (busiest.length > top.length ? `, for the ${top.length} busiest` : "") },
          chart("Total positive, negative and neutral posts", 44 + 62 * top.length, totalsFigure(top))),
        card({ title: "Latest alerts", about: rangeName(data), tools: allAlerts }, total ? alertList(alerts) : muted("No alerts in this range."))),
    ],
  };
}
