// Puts figures on the page. A chart keeps its element from one refresh to the next, so that the
// user's zoom stays, and is drawn only once it is near the screen.
import { draw } from "./charts.js";
import { h } from "./dom.js";

const charts = new Map();

const watcher = new IntersectionObserver(async (entries) => {
  for (const { target: node, isIntersecting } of entries) {
    if (!isIntersecting || !node.isConnected) continue;
    watcher.unobserve(node);
    await draw(node, node.figure);
    node.removeAllListeners("plotly_click");
    if (node.addressOfDay) node.on("plotly_click", ({ points }) => (location.hash = node.addressOfDay(points[0].x.slice(0, 10))));
  }
}, { rootMargin: "600px" });

export function chart(label, height, figure, addressOfDay) {
  if (!charts.has(label)) charts.set(label, h("div", { class: "chart", role: "img", "aria-label": label }));
  const node = Object.assign(charts.get(label), { figure, addressOfDay });
  node.style.height = `${height}px`;
  node.classList.toggle("clickable", Boolean(addressOfDay));
  return node;
}

export function drawCharts() {
  watcher.disconnect();
  for (const [label, node] of charts) {
    if (node.isConnected) {
      watcher.observe(node);
    } else {
      Plotly.purge(node);
      charts.delete(label);
    }
  }
}
