// Plotly figures. The report inlines this file, so it imports nothing.

const MANY_BUCKETS = 400;

/** Plotly reads a few HTML tags in labels, so names are escaped. */
const plain = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const wallTime = (time) => Date.parse(`${time.slice(0, 16)}Z`);
const asLabel = (milliseconds) => new Date(milliseconds).toISOString().slice(0, 16);

function palette() {
  const probe = document.body.appendChild(document.createElement("span"));
  const colours = {};
  for (const name of ["card", "sunken", "line", "ink", "muted", "positive", "negative", "neutral", "faint", "accent"]) {
    probe.style.color = `var(--${name})`;
    colours[name] = getComputedStyle(probe).color;
  }
  probe.remove();
  return colours;
}

const axis = (c, more) => ({ gridcolor: c.line, zerolinecolor: c.neutral, automargin: true, fixedrange: true, ticks: "", ticklabelstandoff: 6, ...more });
const tickformatstops = [
  { dtickrange: [null, 864e5 - 1], value: "%H:%M\n%-d %b" },
  { dtickrange: [864e5, 20 * 864e5], value: "%-d %b" },
  { dtickrange: [20 * 864e5, null], value: "%b %Y" },
];
const timeAxis = (c, more) => axis(c, { type: "date", tickformatstops, showgrid: false, tickangle: 0, hoverformat: "%a %-d %b %Y", ...more });
const legend = { orientation: "h", x: 0, y: 1, yref: "container", yanchor: "top", traceorder: "normal" };

/** `figure` is a function of the colours, so that a change of theme only needs a new call. */
export function draw(node, figure) {
  const c = palette();
  const { traces, layout } = figure(c, node.clientWidth);
  return Plotly.react(node, traces, {
    font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: c.muted },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    margin: { l: 8, r: 8, t: 8, b: 8 },
    hoverlabel: { bgcolor: c.card, bordercolor: c.line, font: { color: c.ink } },
    showlegend: false,
    bargap: 0.2,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom",
    uirevision: location.hash || "page",
    ...layout,
  }, { displayModeBar: false, responsive: true });
}

/** Bars, or a stepped area once bars would be thinner than a pixel or two. */
function counts(name, x, values, colour, { down, yaxis } = {}) {
  const shared = { name, x, yaxis, y: values.map((v) => (down && v ? -v : v)), customdata: values, hovertemplate: "%{customdata:,}" };
  if (x.length <= MANY_BUCKETS) return { ...shared, type: "bar", marker: { color: colour, line: { width: 0 } } };
  return { ...shared, y: shared.y.map((v) => v ?? 0), mode: "lines", fill: "tozeroy", fillcolor: colour, line: { width: 0.6, shape: "hvh", color: colour } };
}

const largest = (values) => values.reduce((most, value) => Math.max(most, value ?? 0), 0);

/** Negative counts point down but are still counts, so their ticks carry no minus sign. */
function mirroredAxis(c, positive, negative, steps) {
  const [up, down] = [largest(positive), largest(negative)];
  const rough = Math.max((up + down) / steps, 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const tickvals = Array.from({ length: 2 * steps + 1 }, (_, i) => (i - steps) * step);
  const margin = Math.max(0.06 * (up + down), 0.5);
  return axis(c, { tickvals, ticktext: tickvals.map((v) => Math.abs(v).toLocaleString("en")), range: [-down - margin, up + margin] });
}

/** A shaded band for each run of buckets that passes `test`. */
function bands(x, bucket, test, fillcolor, opacity) {
  const shapes = [];
  x.forEach((time, i) => {
    if (!test(i)) return;
    const x1 = asLabel(wallTime(time) + bucket / 2);
    if (i && test(i - 1)) shapes.at(-1).x1 = x1;
    else shapes.push({ type: "rect", yref: "paper", y0: 0, y1: 1, x0: asLabel(wallTime(time) - bucket / 2), x1, fillcolor, opacity, line: { width: 0 }, layer: "below" });
  });
  return shapes;
}

export const totalsFigure = (entities) => (c, width) => {
  const y = entities.map((_, i) => i);
  const bar = (name, column) => ({
    type: "bar", orientation: "h", name, y, x: entities.map((e) => e.totals[column]), marker: { color: c[column], line: { width: 0 } },
    texttemplate: "%{x:,}", textposition: "outside", cliponaxis: false, constraintext: "none", hoverinfo: "skip",
  });
  const most = largest(entities.flatMap((e) => [e.totals.positive, e.totals.negative, e.totals.neutral]));
  return {
    traces: [bar("Positive", "positive"), bar("Negative", "negative"), bar("Neutral", "neutral")].filter(({ x }) => x.some(Boolean)),
    layout: {
      showlegend: true, legend, bargap: 0.25, bargroupgap: 0.12, margin: { l: 8, r: 8, t: 32, b: 4 },
      xaxis: axis(c, { visible: false, range: [0, most * 1.16 + 1] }),
      yaxis: axis(c, { tickvals: y, ticktext: entities.map((e) => plain(shorten(e.title, width < 420 ? 16 : 26))), autorange: "reversed", showgrid: false, zeroline: false, tickfont: { color: c.ink } }),
    },
  };
};

export const dailyFigure = (days, { positive, negative }) => (c) => {
  const x = days.map((day) => `${day}T00:00`);
  return {
    traces: [counts("Positive", x, positive, c.positive), counts("Negative", x, negative, c.negative, { down: true })],
    layout: {
      barmode: "relative", hovermode: "x unified",
      shapes: bands(x, 864e5, (i) => positive[i] == null, c.faint, 0.6),
      xaxis: timeAxis(c, { nticks: Math.min(5, x.length) }),
      yaxis: mirroredAxis(c, positive, negative, 4),
    },
  };
};

/** Stack titled panels over one time axis. Each panel is [title, relative height, axis]. */
function stacked(c, panels, series, width) {
  const space = 0.065;
  const unit = (1 - space * (panels.length - 1)) / panels.reduce((total, [, height]) => total + height, 0);
  const layout = { annotations: [], hovermode: "x unified", hoversubplots: "axis", barmode: "relative" };
  let top = 1;
  panels.forEach(([text, height, yaxis], i) => {
    layout[`yaxis${i ? i + 1 : ""}`] = { ...yaxis, domain: [Math.max(top - height * unit, 0), top] };
    layout.annotations.push({ text, xref: "paper", yref: "paper", x: 0, y: top, xanchor: "left", yanchor: "bottom", showarrow: false, font: { color: c.ink, weight: 600 } });
    top -= height * unit + space;
  });
  const { start } = series.buckets;
  const half = series.by === "day" ? 432e5 : 18e5;
  layout.xaxis = timeAxis(c, {
    anchor: `y${panels.length}`, fixedrange: false, nticks: Math.min(Math.floor(width / 90), start.length + 1),
    range: start.length ? [asLabel(wallTime(start[0]) - half), asLabel(wallTime(start.at(-1)) + half)] : undefined,
    hoverformat: series.by === "day" ? "%a %-d %b %Y" : "%a %-d %b %Y, %H:%M",
    spikecolor: c.neutral, spikethickness: 1, spikedash: "dot", spikemode: "across",
  });
  return layout;
}

function measureTraces(c, series, name, yaxis) {
  const { start: x, value, thin } = series.buckets;
  const few = x.length <= 120;
  const thinAt = x.map((_, i) => i).filter((i) => thin[i]);
  return [
    { name, x, y: value, yaxis, mode: x.length <= MANY_BUCKETS ? "lines+markers" : "lines", marker: { size: few ? 5 : 3 }, line: { color: c.accent, width: few ? 1.8 : 1 }, showlegend: false, hovertemplate: "%{y:.2f}" },
    { name: "Thin bucket", x: thinAt.map((i) => x[i]), y: thinAt.map((i) => value[i]), yaxis, mode: "markers", hoverinfo: "skip",
      marker: { color: c.card, size: few ? 6 : 4, line: { color: c.accent, width: few ? 1.2 : 0.8 } } },
  ];
}

function priceTrace(c, { start, close }, yaxis) {
  return { name: "Price", x: start, y: close, yaxis, mode: start.length > 1 ? "lines" : "markers", line: { color: c.ink, width: 1.6 }, showlegend: false, hovertemplate: "%{y:,.2f}" };
}

/** Gaps, partly read buckets, surges and changes of model, drawn across all the panels. */
function marks(c, series, alerts) {
  const { start: x, positive, coverage } = series.buckets;
  const bucket = series.by === "day" ? 864e5 : 36e5;
  const named = (name, shapes) => shapes.map((shape, i) => ({ ...shape, name, showlegend: i === 0, legendgroup: name }));
  const spans = alerts.map((alert) => [wallTime(alert.start), wallTime(alert.end)]);
  const surging = x.map(wallTime).map((time) => spans.some(([start, end]) => start < time + bucket && end > time));
  const modelLine = ({ start }) => ({ type: "line", yref: "paper", y0: 0, y1: 1, x0: start, x1: start, line: { color: c.muted, width: 1.2, dash: "dash" } });
  return [
    named("Gap", bands(x, bucket, (i) => positive[i] == null, c.faint, 0.8)),
    named("Partly read", bands(x, bucket, (i) => positive[i] != null && coverage[i] != null && coverage[i] < 0.95, c.faint, 0.3)),
    named("Surge", bands(x, bucket, (i) => surging[i], c.negative, 0.14)),
    named("New model", series.model_changes.map(modelLine)),
  ].flat();
}

export const seriesFigure = (series, measure, alerts) => (c, width) => {
  const { start: x, positive, negative, neutral, set_aside: aside } = series.buckets;
  const panels = [
    ["Positive (up) and negative (down)", 5, mirroredAxis(c, positive, negative, 6)],
    ["Neutral (up) and set aside (down)", 1.8, mirroredAxis(c, neutral, aside, 3)],
    [measure, 2.4, axis(c, { nticks: 5 })],
  ];
  const traces = [
    counts("Positive", x, positive, c.positive),
    counts("Negative", x, negative, c.negative, { down: true }),
    counts("Neutral", x, neutral, c.neutral, { yaxis: "y2" }),
    counts("Set aside", x, aside, c.faint, { yaxis: "y2", down: true }),
    ...measureTraces(c, series, measure, "y3"),
  ];
  if (series.has_prices) {
    panels.push([series.price?.stale ? "Price (stale)" : "Price", 2.4, axis(c, { nticks: 5, zeroline: false })]);
    traces.push(priceTrace(c, series.buckets, "y4"));
  }
  const margin = { l: 8, r: 8, t: width < 560 ? 96 : 56, b: 8 };
  return { traces, layout: { ...stacked(c, panels, series, width), margin, showlegend: true, legend, shapes: marks(c, series, alerts) } };
};

export const supportFigure = (series, measure) => (c, width) => {
  const { start: x, value, close } = series.buckets;
  const support = (lines, values, yaxis) => lines.flatMap(({ lows, start_value, end_value }) => [
    { x: [x[lows[0]], x[lows.at(-1)]], y: [start_value, end_value], yaxis, mode: "lines", line: { color: c.negative, width: 2, dash: "dash" }, hoverinfo: "skip" },
    { x: lows.map((i) => x[i]), y: lows.map((i) => values[i]), yaxis, mode: "markers", marker: { color: c.negative, symbol: "triangle-up", size: 9 }, hoverinfo: "skip" },
  ]);
  const panels = [["Price", 1, axis(c, { zeroline: false, nticks: 6 })], [measure, 1, axis(c, { nticks: 6 })]];
  return {
    traces: [priceTrace(c, series.buckets, "y"), ...measureTraces(c, series, measure, "y2"), ...support(series.support.close, close, "y"), ...support(series.support.value, value, "y2")],
    layout: { ...stacked(c, panels, series, width), margin: { l: 8, r: 8, t: 24, b: 8 }, shapes: marks(c, series, []) },
  };
};

export const topicsFigure = ({ days, topics }) => (c, width) => ({
  traces: [{
    type: "heatmap", x: days, y: topics.map((_, i) => i), z: topics.map((topic) => topic.daily),
    text: topics.map(({ name }) => days.map(() => plain(name))), hovertemplate: "%{x}<br>%{text}: %{z:,}<extra></extra>", hoverongaps: false,
    colorscale: [[0, c.sunken], [1, c.negative]], zmin: 0, ygap: 3, xgap: width / days.length > 9 ? 2 : 0,
    showscale: width > 560, colorbar: { thickness: 8, outlinewidth: 0, nticks: 4 },
  }],
  layout: {
    xaxis: timeAxis(c, { nticks: Math.min(Math.floor(width / 130), days.length + 1) }),
    yaxis: axis(c, { tickvals: topics.map((_, i) => i), ticktext: topics.map((t) => `${plain(shorten(t.name, 20))}  ${t.total.toLocaleString("en")}`), autorange: "reversed", showgrid: false, zeroline: false, tickfont: { color: c.ink } }),
  },
});

export const hoursFigure = ({ start, positive, negative }) => (c) => ({
  traces: [counts("Positive", start, positive, c.positive), counts("Negative", start, negative, c.negative, { down: true })],
  layout: {
    barmode: "relative", hovermode: "x unified", shapes: bands(start, 36e5, (i) => positive[i] == null, c.faint, 0.8),
    xaxis: timeAxis(c, { tickformatstops: [], tickformat: "%H:%M", hoverformat: "%H:%M", nticks: 8 }), yaxis: mirroredAxis(c, positive, negative, 4),
  },
});

export const lagsFigure = (lags) => (c) => {
  const points = (clear, color, symbol) => {
    const chosen = lags.filter((lag) => (lag.low > 0 || lag.high < 0) === clear);
    return {
      x: chosen.map((l) => l.lag), y: chosen.map((l) => l.correlation), mode: "markers", marker: { color, symbol, size: clear ? 12 : 8 },
      error_y: { array: chosen.map((l) => l.high - l.correlation), arrayminus: chosen.map((l) => l.correlation - l.low), color, thickness: 2, width: 0 },
      hovertemplate: "Lag %{x}: %{y:.2f}<extra></extra>",
    };
  };
  return {
    traces: [points(false, c.neutral, "circle"), points(true, c.accent, "diamond")],
    layout: {
      xaxis: axis(c, { dtick: 1, showgrid: false, zeroline: false, title: { text: "← price first  ·  trading days  ·  sentiment first →", font: { size: 12 } } }),
      yaxis: axis(c, { zerolinecolor: c.ink, tickformat: ".1f", nticks: 7 }),
    },
  };
};
