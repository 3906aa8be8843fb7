// Connects the findings, the keyboard and the theme to the timeline.

const ZOOM_STEP = 1.6;
const PAN_STEP = 0.2;
const EVIDENCE_MARGIN = 0.75;

const data = JSON.parse(byId("data").textContent);
const timeline = new Timeline(data);
const grid = data.working.length ? new StepGrid(data, timeline, showExample) : null;
const reader = new EventReader(timeline);
const cards = [...document.querySelectorAll(".finding")];
const evidence = data.evidence.map((spans, finding) => spans.map((span) => ({ ...span, finding })));
const chosen = { finding: 0, span: 0 };
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function choose(finding, span = 0) {
  if (!cards[finding]) return;
  const spans = evidence[finding];
  Object.assign(chosen, { finding, span: spans.length ? (span + spans.length) % spans.length : 0 });
  cards.forEach((card, index) => (card.open = index === finding));
  cards[finding].querySelectorAll(".spans button").forEach((button, index) => (button.ariaCurrent = index === chosen.span));
  timeline.mark(spans, spans[chosen.span], EVIDENCE_MARGIN, data.evidence_counts[finding]);
  byId("chosen").hidden = false;
  byId("chosen").textContent = `${finding + 1}. ${cards[finding].querySelector("h2").textContent}`;
}

/** Where the findings stand above the timeline and not beside it, the timeline names the chosen one. */
function goTo(finding, span = 0) {
  if (!cards[finding]) return;
  choose(finding, span);
  cards[finding].scrollIntoView({ block: "nearest" });
  if (evidence[finding].length) byId("timeline").scrollIntoView({ block: "nearest" });
}

function showExample(span, margin = EVIDENCE_MARGIN) {
  timeline.mark([span], span, margin);
  byId("chosen").hidden = true;
  byId("timeline").scrollIntoView({ block: "nearest" });
}

function recolour() {
  timeline.colours = readColours();
  timeline.draw();
  grid?.draw();
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : prefersDark.matches;
  dataset.theme = isDark ? "light" : "dark";
  recolour();
}

const { view } = timeline;
const ACTIONS = [
  { keys: ["w", "+", "="], button: "zoom-in", run: () => view.zoom(1 / ZOOM_STEP) },
  { keys: ["s", "-"], button: "zoom-out", run: () => view.zoom(ZOOM_STEP) },
  { keys: ["0"], button: "zoom-all", run: () => view.show(view.first, view.last) },
  { keys: ["a", "arrowleft"], run: () => view.pan(-PAN_STEP) },
  { keys: ["d", "arrowright"], run: () => view.pan(PAN_STEP) },
  { keys: ["j"], run: () => goTo(chosen.finding + 1) },
  { keys: ["k"], run: () => goTo(chosen.finding - 1) },
  { keys: ["n"], run: () => goTo(chosen.finding, chosen.span + 1) },
  { keys: ["p"], run: () => goTo(chosen.finding, chosen.span - 1) },
  { keys: ["."], run: () => reader.move(0, 1) },
  { keys: [","], run: () => reader.move(0, -1) },
  { keys: ["arrowdown"], onLanes: true, run: () => reader.move(1, 0) },
  { keys: ["arrowup"], onLanes: true, run: () => reader.move(-1, 0) },
  { keys: ["escape"], run: () => showTooltip(null, null) },
  { keys: [], button: "chosen", run: () => cards[chosen.finding].scrollIntoView({ block: "start" }) },
  { keys: ["t"], button: "theme", run: switchTheme },
  { keys: [], button: "to-detail", run: () => timeline.showNearestDetail() },
];

for (const { button, run } of ACTIONS.filter((action) => action.button)) byId(button).addEventListener("click", run);
addEventListener("keydown", (event) => {
  const action = ACTIONS.find(({ keys }) => keys.includes(event.key.toLowerCase()));
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key.startsWith("Arrow") && event.target.closest(".rows, #steps-grid")) return; // Those move by themselves.
  if (action.onLanes && event.target !== timeline.canvas && byId("tooltip").hidden) return; // They scroll the page.
  event.preventDefault();
  showTooltip(event, null);
  action.run();
});
cards.forEach((card, finding) => {
  card.querySelector("summary").addEventListener("click", (event) => {
    event.preventDefault();
    goTo(finding);
  });
  card.querySelectorAll(".spans button").forEach((button, span) => {
    button.addEventListener("click", () => goTo(finding, span));
  });
});
prefersDark.addEventListener("change", recolour);
attachSummary(data.examples, showExample);
attachPrinting(recolour);
const place = savedPlace();
choose(cards[place?.finding] ? place.finding : 0, place?.span);
if (place) view.show(place.start, place.end);
keepPlace(chosen, view);
