import { h, number } from "./dom.js";
import { apiUrl, currentRoute, linkTo, linkWith } from "./route.js";

const SPANS = { 7: "7 days", 30: "30 days", 90: "90 days", 365: "Year", all: "All" };

export const MEASURES = {
  net: "Net sentiment",
  mean_score: "Mean score",
  net_words: "Net words",
  positive_share: "Positive word share",
  weighted_net_words: "Weighted net words",
  weighted_positive_share: "Weighted positive share",
};

export function segments(label, options, chosen, changesFor) {
  const link = ([value, text]) => h("a", { href: linkWith(changesFor(value)), "aria-current": value === chosen && "true" }, text);
  return h("div", { class: "segments", role: "group", "aria-label": label }, Object.entries(options).map(link));
}

/** `options` holds [value, text] pairs. */
export function picker(label, options, chosen, addressFor) {
  return h("select", { "aria-label": label, onchange: (event) => (location.hash = addressFor(event.target.value)) },
    options.map(([value, text]) => h("option", { value, selected: value === chosen }, text)));
}

export function dateInput(label, value, changesFor) {
  const onchange = ({ target }) => {
    // A year that is still being typed is already a date, but an early one.
    if (target.value && target.checkValidity()) location.hash = linkWith(changesFor(target.value));
  };
  return h("input", { type: "date", "aria-label": label, value, min: "1971-01-01", max: "2100-12-31", onchange });
}

export function rangeControls({ from, to }, defaultSpan) {
  const { query } = currentRoute();
  const chosen = query.from || query.to ? null : (query.span ?? defaultSpan);
  return [
    segments("Range", SPANS, chosen, (span) => ({ span, from: null, to: null })),
    h("span", { class: "dates" },
      dateInput("From", from, (day) => ({ span: null, from: day, to: day > to ? day : to })), "to",
      dateInput("To", to, (day) => ({ span: null, from: day < from ? day : from, to: day }))),
  ];
}

export function measurePicker(data) {
  return picker("Measure", data.measures.map((name) => [name, MEASURES[name]]), data.measure, (measure) => linkWith({ measure }));
}

export function csvButton(path, query) {
  return h("a", { class: "button push", href: apiUrl(path, { ...query, format: "csv" }), download: "", "aria-label": "Download CSV" },
    h("span", { class: "wide-only" }, "Download\u00a0"), "CSV");
}

export const toolbar = (...controls) => h("div", { class: "toolbar" }, controls);

export function title(heading, about, ...tools) {
  return h("div", { class: "title" }, h("div", {}, h("h1", {}, heading), h("p", {}, about)), tools);
}

export function entityHead(entity, day) {
  const { page } = currentRoute();
  const tab = (name, text, query) =>
    h("a", { href: linkTo(name, { entity: entity.id, ...query }), "aria-current": name === page && "page" }, text);
  return [
    title(entity.title, [...entity.terms, `${entity.timezone} time`].join("  ·  ")),
    h("nav", { class: "tabs", "aria-label": "Views" },
      tab("entity", "Counts"), tab("day", "Why", { day }), tab("price", "Against price"), tab("alerts", "Alerts")),
  ];
}

/** The first `step` items, and a link that shows more. `name` keeps the count in the address. */
export function paged(name, items, step, render) {
  const shown = Number(currentRoute().query[name]) || step;
  const left = items.length - shown;
  const next = left > 200 ? shown + 200 : items.length;
  return [
    render(items.slice(0, shown)),
    left > 0 && h("a", { class: "button more", "data-key": name, href: linkWith({ [name]: next }) },
      left > 200 ? `Show 200 more of ${number(left)}` : `Show all ${number(items.length)}`),
  ];
}
