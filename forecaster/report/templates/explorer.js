// The zoomable chart. `view` is the span of time on show; every event changes the state and redraws.
const [INK, BLUE, BAND, SOFT, RULE] = ["#1d2329", "#0072b2", "#0072b22e", "#5d6873", "#e6e9ed"];
const chart = byId("chart");
const overview = byId("overview");
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
let trace, view;
let left = 0; // the width of the value labels
let pointer = null; // the time under the pointer
let anchor = null; // the time at which a drag began

const whole = () => [trace.times[0] - trace.spacing / 2, trace.times.at(-1) + trace.spacing / 2];
const scale = ([from, to], [start, end]) => (value) => start + ((value - from) / (to - from)) * (end - start);
const timeAt = (event, span) => clamp(scale([left, chart.clientWidth], span)(event.offsetX), ...span);

function surface(canvas) {
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = canvas.clientHeight * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return Object.assign(pen, { font: "12px Arial, sans-serif", lineJoin: "round", lineCap: "round" });
}

function indicesIn([from, to]) {
  const inside = (i) => trace.times[i] >= from - trace.spacing && trace.times[i] <= to + trace.spacing;
  return Array.from(trace.times.keys()).filter(inside);
}

function extent(indices, ...arrays) {
  let [low, high] = [Infinity, -Infinity];
  for (const values of arrays) {
    for (const i of indices) {
      if (values[i] < low) low = values[i];
      if (values[i] > high) high = values[i];
    }
  }
  if (low > high) return [0, 1];
  const padding = (high - low) * 0.04 || trace.unit;
  return [low - padding, high + padding];
}

// Unbroken stretches of [x, lowest, highest], with at most one entry for each pixel. Blanks and gaps break them.
function stretches(indices, x, lows, highs) {
  const found = [];
  let current = null;
  for (const i of indices) {
    const blank = Number.isNaN(lows[i]);
    if (blank || trace.times[i] - trace.times[i - 1] > 5 * trace.spacing) current = null;
    if (blank) continue;
    if (!current) found.push((current = []));
    const [place, last] = [x(trace.times[i]), current.at(-1)];
    if (last && place - last[0] < 0.5) current[current.length - 1] = [last[0], Math.min(last[1], lows[i]), Math.max(last[2], highs[i])];
    else current.push([place, lows[i], highs[i]]);
  }
  return found;
}

function drawLine(pen, indices, x, y, values, colour, width) {
  pen.beginPath();
  for (const stretch of stretches(indices, x, values, values)) {
    pen.moveTo(stretch[0][0] - 0.1, y(stretch[0][1])); // the offset makes a lone value a dot
    for (const [place, low, high] of stretch) for (const value of [low, high]) pen.lineTo(place, y(value));
  }
  Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
}

function drawBand(pen, indices, x, y) {
  pen.beginPath();
  for (const stretch of stretches(indices, x, trace.lower, trace.upper)) {
    pen.moveTo(stretch[0][0], y(stretch[0][1]));
    for (const [place, , high] of stretch) pen.lineTo(place, y(high));
    for (const [place, low] of stretch.reverse()) pen.lineTo(place, y(low));
  }
  Object.assign(pen, { fillStyle: BAND }).fill();
}

function drawChart() {
  const pen = surface(chart);
  const [width, bottom] = [chart.clientWidth, chart.clientHeight - 26];
  const indices = indicesIn(view);
  const range = extent(indices, trace.actual, trace.forecast, trace.lower, trace.upper);
  const step = roundStep((range[1] - range[0]) / 7);
  const ticks = multiples(...range, step).map((value) => [value, formatValue(value, step)]);
  left = Math.max(36, ...ticks.map(([, label]) => pen.measureText(label).width)) + 10;
  const [x, y] = [scale(view, [left, width]), scale(range, [bottom, 8])];

  for (const [value, label] of ticks) {
    Object.assign(pen, { fillStyle: RULE }).fillRect(left, Math.round(y(value)), width, 1);
    Object.assign(pen, { fillStyle: SOFT, textAlign: "right" }).fillText(label, left - 8, y(value) + 4);
  }
  pen.fillRect(left, bottom, width, 1);
  for (const [time, label] of timeTicks(...view, Math.max(2, (width - left) / 125))) {
    const half = pen.measureText(label).width / 2;
    pen.fillRect(Math.round(x(time)), bottom, 1, 5);
    if (x(time) + half < width) Object.assign(pen, { textAlign: "center" }).fillText(label, x(time), bottom + 18);
  }

  pen.rect(left, 0, width, bottom);
  pen.clip();
  const weight = indices.length > width ? 0.9 : 1.5;
  drawBand(pen, indices, x, y);
  drawLine(pen, indices, x, y, trace.actual, INK, weight * 0.85);
  drawLine(pen, indices, x, y, trace.forecast, BLUE, weight);
  if (anchor !== null) Object.assign(pen, { fillStyle: "#1d23291a" }).fillRect(x(anchor), 0, x(pointer) - x(anchor), bottom);

  const distance = (i) => Math.abs(trace.times[i] - pointer);
  const nearest = pointer === null || !indices.length ? null : indices.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  if (nearest !== null) Object.assign(pen, { fillStyle: SOFT }).fillRect(x(trace.times[nearest]), 0, 1, bottom);
  readOut(nearest);
}

function readOut(index) {
  const value = (name) => formatValue(trace[name][index], 10 * trace.unit);
  const time = (i) => formatTime(trace.times[i], trace.spacing);
  const shown = index !== null;
  byId("actual").value = shown ? value("actual") : "";
  byId("forecast").value = shown ? value("forecast") : "";
  byId("interval").value = shown ? `${value("lower")} to ${value("upper")}` : "";
  const inside = indicesIn(view).filter((i) => trace.times[i] >= view[0] && trace.times[i] <= view[1]);
  byId("time").value = shown ? time(index) : inside.length ? `${time(inside[0])} to ${time(inside.at(-1))}` : "";
}

function drawOverview() {
  const pen = surface(overview);
  const [indices, height] = [indicesIn(whole()), overview.clientHeight];
  const x = scale(whole(), [left, overview.clientWidth]);
  Object.assign(pen, { fillStyle: "#f5f7f9" }).fillRect(left, 0, overview.clientWidth, height);
  drawLine(pen, indices, x, scale(extent(indices, trace.actual), [height - 2, 2]), trace.actual, "#8c97a2", 0.7);
  Object.assign(pen, { fillStyle: BAND }).fillRect(x(view[0]), 0, Math.max(2, x(view[1]) - x(view[0])), height);
}

function show(centre, span) {
  const [from, to] = whole();
  span = Math.min(to - from, Math.max(span, 5 * trace.spacing));
  const start = clamp(centre - span / 2, from, to - span);
  view = [start, start + span];
  drawChart();
  drawOverview();
}

const zoom = (factor) => show((view[0] + view[1]) / 2, (view[1] - view[0]) * factor);
const showAll = () => zoom(Infinity);

function choose() {
  trace = readTrace(...["series", "target", "step"].map((id) => byId(id).selectedIndex));
  // A long test period opens on its end, where single forecasts can be told apart.
  if (view) zoom(1);
  else show(trace.times.at(-1), 600 * trace.spacing);
}

for (const [id, names] of Object.entries({ series: excerpt.series ?? [""], target: excerpt.targets, step: excerpt.steps })) {
  for (const name of names) byId(id).add(new Option(name));
  byId(id).onchange = choose;
}
byId("series").parentElement.hidden = !excerpt.series;
byId("step").selectedIndex = excerpt.steps.length - 1; // the hardest step: one step ahead flatters any model
byId("zoom-in").onclick = () => zoom(0.5);
byId("zoom-out").onclick = () => zoom(2);
byId("reset").onclick = chart.ondblclick = showAll;
window.onresize = () => zoom(1);

chart.onpointerdown = (event) => {
  chart.setPointerCapture(event.pointerId);
  anchor = pointer = timeAt(event, view);
};
chart.onpointermove = (event) => {
  pointer = timeAt(event, view);
  drawChart();
};
chart.onpointerup = () => {
  const [from, to] = [anchor ?? pointer, pointer];
  anchor = null;
  if (Math.abs(to - from) > (view[1] - view[0]) / 200) show((from + to) / 2, Math.abs(to - from));
};
chart.onpointerleave = chart.onpointercancel = () => {
  anchor = pointer = null;
  drawChart();
};
overview.onpointerdown = overview.onpointermove = (event) => {
  if (!event.buttons) return;
  overview.setPointerCapture(event.pointerId);
  show(timeAt(event, whole()), view[1] - view[0]);
};

choose();
