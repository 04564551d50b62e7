import { alertList } from "./alerts.js";
import { seriesFigure, topicsFigure } from "./charts.js";
import { MEASURES, csvButton, entityHead, measurePicker, paged, rangeControls, segments, toolbar } from "./controls.js";
import { card, dayName, h, moment, muted, notes, notice, number, percent, pill, rangeName, signed, state, sum, table, tiles } from "./dom.js";
import { chart } from "./plot.js";
import { get, linkTo, linkWith } from "./route.js";

const DEFAULT_SPAN = "30";

export const bucketPicker = (by) => segments("Bucket", { day: "Daily", hour: "Hourly" }, by, (value) => ({ by: value }));

export function stalePrices({ price }) {
  if (!price?.stale) return null;
  const last = price.end ? `The last one is from ${dayName(price.end)}.` : "None has arrived.";
  return notice([h("strong", {}, "Prices are stale. "), `${last} ${price.error ?? ""}`], "warning");
}

export function setAsideTile({ noise, own, reposts }) {
  return ["Set aside", number(noise == null ? null : noise + own + reposts), `${number(noise)} noise · ${number(own)} own · ${number(reposts)} reposts`];
}

function summary({ totals }) {
  const counted = totals.positive + totals.negative + totals.neutral;
  const tile = (label, count) => [label, number(count), `${percent(counted ? count / counted : null)} of counted posts`];
  return tiles(tile("Negative", totals.negative), tile("Positive", totals.positive), tile("Neutral", totals.neutral), setAsideTile(totals));
}

function chartNotes(series) {
  const gaps = series.gaps.slice(-5).map((gap) => `Gap in ${gap.source} from ${moment(gap.start)} to ${moment(gap.end)}: ${gap.reason}`);
  return notes(
    series.measure === "net" && "Net sentiment is positive minus negative, as a share of positive, negative and neutral posts.",
    series.buckets.thin.includes(true) && `A thin bucket has fewer than ${series.thin_below} posts, so its measure is mostly chance.`,
    series.gaps.length > gaps.length && `The latest ${gaps.length} of ${series.gaps.length} gaps:`, gaps,
    series.model_changes.slice(-5).map(({ start, models }) => `The model changed on ${dayName(start)} to ${models.join(" and ")}. Counts on either side may not compare.`),
    !series.has_prices && h("span", {}, "No prices in this range. Add them with ", h("code", {}, `tickertone prices import ${series.entity.id} FILE`), "."));
}

function bucketTable(series, why) {
  const b = series.buckets;
  const name = (i) => [
    h("a", { href: why(b.start[i].slice(0, 10)) }, series.by === "day" ? dayName(b.start[i], "short") : moment(b.start[i])),
    b.positive[i] == null ? pill("Gap") : b.coverage[i] != null && b.coverage[i] < 0.95 && pill(`${percent(b.coverage[i])} read`),
  ];
  const columns = [
    [series.by === "day" ? "Day" : "Hour", name],
    ["Negative", (i) => number(b.negative[i])],
    ["Positive", (i) => number(b.positive[i])],
    ["Neutral", (i) => number(b.neutral[i]), "wide-only"],
    ["Set aside", (i) => number(b.set_aside[i]), "wide-only"],
    [MEASURES[series.measure], (i) => [b.thin[i] && pill("thin"), " ", signed(b.value[i])], "wide-only"],
    series.has_prices && ["Price", (i) => b.close[i]?.toFixed(2) ?? "–"],
  ].filter(Boolean);
  const newestFirst = b.start.map((_, i) => i).reverse();
  return card({ title: "The numbers", about: "Newest first. Open a day to see why." }, paged("rows", newestFirst, 10, (rows) => table(columns, rows)));
}

export async function entityView({ entity, scorer, span = DEFAULT_SPAN, from, to, by = "day", measure }) {
  const query = { entity, scorer, span, from, to };
  const [series, topics, { alerts }] = await Promise.all([get("series", { ...query, by, measure }), get("topics", query), get("alerts", query)]);
  const why = (day) => linkTo("day", { entity, day });
  const range = { entity, scorer, from: series.from, to: series.to };
  const head = [entityHead(series.entity), toolbar(rangeControls(series, DEFAULT_SPAN), bucketPicker(by), measurePicker(series), csvButton("counts", { ...range, by }))];
  const open = alerts.filter((alert) => alert.open);
  if (!sum(Object.values(series.totals)) && !series.gaps.length) {
    const everything = h("a", { class: "button", href: linkWith({ span: "all", from: null, to: null }) }, "Show all history");
    return { name: series.entity.title, head, body: [h("div", { class: "card" }, state("No posts in this range", "Widen the range, or check the handles and aliases in the watchlist.", everything))] };
  }
  return {
    name: series.entity.title,
    head,
    body: [
      open.length > 0 && card({ title: "Open alerts", tone: "urgent" }, alertList(open)),
      stalePrices(series),
      summary(series),
      card({ title: `Posts by ${by}`, about: `${rangeName(series)}. Click a day to see why, or drag to zoom.` },
        chart("Counts, sentiment and price over time", series.has_prices ? 660 : 540, seriesFigure(series, MEASURES[series.measure], alerts), why), chartNotes(series)),
      card({ title: "Complaint topics", about: "Negative posts a day on each topic. A post can have several.", tools: topics.topics.length > 0 && csvButton("topics", range) },
        topics.topics.length ? chart("Complaint topics by day", 50 + 30 * topics.topics.length, topicsFigure(topics), why) : muted("No complaint in this range matches a topic.")),
      bucketTable(series, why),
    ],
  };
}
