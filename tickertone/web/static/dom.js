// Building blocks. Strings always become text nodes, so posts and names can never be markup.

export function h(tag, attributes, ...children) {
  const svg = ["svg", "path"].includes(tag);
  const node = svg ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) node.setAttribute(name, value);
  }
  node.append(...nodes(children));
  return node;
}

export const nodes = (children) => children.flat(Infinity).filter((child) => child != null && child !== false);

export const number = (value) => (value == null ? "–" : Math.round(value).toLocaleString("en"));
export const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);
export const signed = (value) => (value == null ? "–" : `${value <= -0.005 ? "−" : value >= 0.005 ? "+" : ""}${Math.abs(value).toFixed(2)}`);
export const plural = (count, word) => `${number(count)} ${word}${count === 1 ? "" : "s"}`;
export const sum = (values) => values.reduce((total, value) => total + (value ?? 0), 0);

// Times arrive in the entity's zone and are shown as they are, whatever the browser's zone.
export function dayName(time, weekday) {
  const parts = { weekday, day: "numeric", month: weekday === "long" ? "long" : "short", year: "numeric", timeZone: "UTC" };
  return new Date(time.slice(0, 10)).toLocaleDateString("en-GB", parts).replace(",", "");
}
export const clock = (time) => time.slice(11, 16);
export const moment = (time) => `${dayName(time)}, ${clock(time)}`;
export const rangeName = (data) => `${dayName(data.from)} to ${dayName(data.to)}`;
export const addDays = (day, days) => new Date(Date.parse(day) + days * 864e5).toISOString().slice(0, 10);

export const muted = (...text) => h("span", { class: "muted" }, text);
export const pill = (text, tone = "") => h("span", { class: `pill ${tone}` }, text);
export const notice = (text, tone = "") => h("p", { class: `notice ${tone}` }, text);
export const meter = (share) => h("span", { class: "meter" }, h("span", { style: `width:${100 * (share || 0)}%` }));
export const notes = (...lines) => h("ul", { class: "notes" }, nodes(lines).map((line) => h("li", {}, line)));
export const outsideLink = (url, text) => h("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text, " ↗");

export function card({ title, about, tools, tone = "" }, ...content) {
  const header = h("header", {}, h("div", {}, h("h2", {}, title), about && h("p", {}, about)), tools);
  return h("section", { class: `card ${tone}`, "aria-label": title }, header, content);
}

export function state(title, ...advice) {
  return h("div", { class: "state" }, h("h2", {}, title), advice.map((line) => h("p", {}, line)));
}

export function tiles(...items) {
  const tile = ([label, value, detail]) =>
    h("div", {}, h("dt", {}, label), h("dd", { class: "value" }, value), h("dd", { class: "muted small" }, detail));
  return h("dl", { class: "tiles" }, items.map(tile));
}

/** Columns are [heading, row => content, class]. The first one heads each row. */
export function table(columns, rows) {
  const headings = columns.map(([heading, , style]) => h("th", { scope: "col", class: style }, heading));
  const cells = (row) => columns.map(([, content, style], i) => h(i ? "td" : "th", { class: style, scope: !i && "row" }, content(row)));
  return h("div", { class: "scroll" },
    h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, rows.map((row) => h("tr", {}, cells(row))))));
}

/** A count against its usual level. It is only stressed when chance would rarely give it. */
export function change(count, usual, tone) {
  if (count == null || usual == null) return muted("–");
  const difference = count - usual;
  const ratio = count / usual;
  const size = usual < 5 ? number(Math.abs(difference)) : ratio >= 3 ? `${ratio.toFixed(1)}×` : percent(Math.abs(ratio - 1));
  const text = Math.abs(difference) < 1 ? "as usual" : `${difference > 0 ? "▲" : "▼"} ${size}`;
  const label = pill(text, ratio >= 1.5 && difference > 3 * Math.sqrt(usual + 1) ? tone : "");
  label.title = `Usually ${number(usual)}`;
  return label;
}
