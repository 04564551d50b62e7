import { lagsFigure, supportFigure } from "./charts.js";
import { MEASURES, csvButton, entityHead, measurePicker, rangeControls, toolbar } from "./controls.js";
import { card, h, notes, number, pill, rangeName, signed, state, table } from "./dom.js";
import { bucketPicker, stalePrices } from "./entity.js";
import { chart } from "./plot.js";
import { get } from "./route.js";

const DEFAULT_SPAN = "365";

function lagName(lag) {
  const days = `${Math.abs(lag)} day${Math.abs(lag) === 1 ? "" : "s"}`;
  return lag === 0 ? "Same day" : `${days} ${lag > 0 ? "later" : "earlier"}`;
}

function leadsAndLags({ lags }) {
  const columns = [
    ["Return", (l) => [lagName(l.lag), " ", (l.low > 0 || l.high < 0) && pill("Link", "positive")]],
    ["Correlation", (l) => signed(l.correlation)],
    ["Interval", (l) => `${signed(l.low)} to ${signed(l.high)}`],
    ["Days", (l) => number(l.pairs), "wide-only"],
  ];
  return h("div", { class: "columns" },
    card({ title: "Leads and lags", about: "A line that crosses zero could be chance." }, chart("Correlation at each lead and lag", 400, lagsFigure(lags)),
      notes("Rank correlation of each trading day’s sentiment with its return. Posts after the close count toward the next trading day. The intervals are at least 95% for all the lags together, and allow for autocorrelation.")),
    card({ title: "The numbers" }, table(columns, lags)));
}

export async function priceView({ entity, scorer, span = DEFAULT_SPAN, from, to, by = "day", measure }) {
  const query = { entity, scorer, span, from, to, measure };
  const [series, link] = await Promise.all([get("series", { ...query, by }), get("correlation", query)]);
  const sessions = { entity, scorer, from: series.from, to: series.to, by: "session" };
  const head = [entityHead(series.entity), toolbar(rangeControls(series, DEFAULT_SPAN), bucketPicker(by), measurePicker(series), series.has_prices && csvButton("counts", sessions))];
  const advice = ["Widen the range, import a file with ", h("code", {}, `tickertone prices import ${series.entity.id} FILE`), ", or give this name a price source in the settings."];
  const noLines = !series.support.close.length && !series.support.value.length;
  return {
    name: `${series.entity.title} against price`,
    head,
    body: !series.has_prices ? [stalePrices(series), h("div", { class: "card" }, state("No prices in this range", advice))] : [
      stalePrices(series),
      card({ title: "Is sentiment linked to returns?", about: rangeName(series) }, h("p", { class: "verdict" }, link.summary)),
      card({ title: "Support lines", about: noLines ? "Neither series makes higher lows in this range." : "Dashed lines run under higher lows (▲). They describe the past and predict nothing." },
        chart("Price and sentiment with support lines", 480, supportFigure(series, MEASURES[series.measure]))),
      link.lags.length > 0 && leadsAndLags(link),
    ],
  };
}
