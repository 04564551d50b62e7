// Follows charts.js in the report's one script, and draws with its functions.
const report = JSON.parse(document.getElementById("data").textContent);

function drawReport() {
  draw(document.getElementById("totals"), totalsFigure(report.overview.entities));
  report.sections.forEach(({ series, topics }, i) => {
    const surges = report.alerts.filter((alert) => alert.entity === series.entity.id);
    const [counts, heat] = [`series-${i}`, `topics-${i}`].map((id) => document.getElementById(id));
    if (counts) draw(counts, seriesFigure(series, "Net sentiment", surges));
    if (heat) draw(heat, topicsFigure(topics));
  });
}

drawReport();
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawReport);
