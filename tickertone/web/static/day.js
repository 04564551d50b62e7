import { alertList } from "./alerts.js";
import { hoursFigure } from "./charts.js";
import { csvButton, dateInput, entityHead, paged, picker, toolbar } from "./controls.js";
import { addDays, card, change, clock, dayName, h, meter, muted, notice, number, outsideLink, percent, pill, plural, signed, state, tiles } from "./dom.js";
import { setAsideTile } from "./entity.js";
import { chart } from "./plot.js";
import { get, linkWith } from "./route.js";

function postList(posts, textShown) {
  const missing = textShown ? "The text has expired or was deleted." : "Text is hidden on this dashboard.";
  const item = (post) => h("li", {},
    post.text == null ? muted(missing) : h("p", { class: "post-text" }, post.text),
    h("div", { class: "row small" },
      pill(signed(post.score), post.column), muted([clock(post.created_at), post.author].filter(Boolean).join(" · ")),
      post.topics.map((topic) => pill(topic)), post.url && outsideLink(post.url, "Open post")));
  return posts.length ? h("ul", { class: "list" }, posts.map(item)) : muted("None on this day.");
}

function bars(rows, empty) {
  const bar = ([label, share, text]) => h("li", {}, h("span", {}, label), meter(share), h("span", {}, text));
  return rows.length ? h("ul", { class: "bars" }, rows.map(bar)) : muted(empty);
}

function reasons(data) {
  const { negative } = data.counts;
  const topic = (t) => [t.topic, t.count / negative, [number(t.count), muted(` · ${percent(t.count / negative)}`)]];
  const term = (t) => [t.term, t.share, [percent(t.share), muted(` from ${percent(t.usual_share)}`)]];
  return h("div", { class: "columns" },
    card({ title: "Complaint topics", about: "Negative posts on each topic. A post can have several." }, bars(data.topics.map(topic), "No complaint matches a topic.")),
    card({ title: "Terms that rose most", about: "Share of complaints that use them, against the two weeks before." }, bars(data.rising_terms.map(term), "No term stands out.")));
}

function complaints(data, topic) {
  const all = data.complaints;
  const complete = all.length > 1 ? `All ${number(all.length)}, newest first.` : null;
  const about = all.length >= data.counts.negative ? complete : `A random sample of ${number(all.length)} out of ${number(data.counts.negative)}, newest first.`;
  const tools = data.topics.length > 0 && picker("Topic", [["", "Any topic"], ...data.topics.map((t) => [t.topic, t.topic])], topic ?? "", (value) => linkWith({ topic: value }));
  const posts = topic ? all.filter((post) => post.topics.includes(topic)) : all;
  return card({ title: "Complaints", about, tools }, paged("rows", posts, 10, (some) => postList(some, data.text_shown)));
}

function summary({ counts, usual, authors }) {
  const tile = (label, column) => [label, number(counts[column]), usual[column] == null ? "No usual level yet" : [change(counts[column], usual[column], column), ` usually ${number(usual[column])}`]];
  return tiles(tile("Negative", "negative"), tile("Positive", "positive"), ["Distinct authors", authors ? number(authors) : "–", authors ? (authors < 256 ? "Across all its mentions" : "Estimated from a sample") : "These posts name no authors"], setAsideTile(counts));
}

function content(data, alerts, topic) {
  if (data.counts.negative == null) return [h("div", { class: "card" }, state("This day is a gap", "No source was reading, so its counts are unknown. The backfill command can fill it."))];
  if (!Object.values(data.counts).some(Boolean)) return [h("div", { class: "card" }, state("No posts on this day", "Pick another day, or find a busy one under Counts."))];
  return [
    data.coverage != null && data.coverage < 0.95 && notice(`Only ${percent(data.coverage)} of this day was read, so the counts are too low.`, "warning"),
    summary(data),
    alerts.length > 0 && card({ title: `${plural(alerts.length, "alert")} on this day`, tone: "urgent" }, alertList(alerts, { explain: false })),
    reasons(data),
    card({ title: "Hour by hour", about: "Positive posts up, negative posts down." }, chart("Positive and negative posts by hour", 170, hoursFigure(data.hours))),
    h("div", { class: "columns" },
      card({ title: "Most negative" }, postList(data.most_negative, data.text_shown)),
      card({ title: "Most positive" }, postList(data.most_positive, data.text_shown))),
    data.counts.negative > 0 && complaints(data, topic),
  ];
}

export async function dayView({ entity, scorer, day, topic }) {
  const data = await get("day", { entity, scorer, day });
  const { alerts } = await get("alerts", { entity, scorer, from: data.day, to: data.day });
  const onDay = (other) => ({ day: other, topic: null, rows: null });
  const step = (days, label, arrow) => h("a", { class: "button icon", "aria-label": label, href: linkWith(onDay(addDays(data.day, days))) }, arrow);
  return {
    name: `${data.entity.title}, ${dayName(data.day)}`,
    head: [
      entityHead(data.entity, day),
      toolbar(step(-1, "Day before", "←"), dateInput("Day", data.day, onDay), step(1, "Day after", "→"),
        h("h2", { class: "wide-only" }, dayName(data.day, "long")), csvButton("day", { entity, scorer, day: data.day })),
    ],
    body: content(data, alerts, topic),
  };
}
