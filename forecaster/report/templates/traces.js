// Unpacking the forecasts (the inverse of Excerpt.packed), and labelling their times and values.
const BLANK = 65535;
const MIDDLE = 32767;
const DAY = 86400e3;
const byId = (id) => document.getElementById(id);

const excerpt = JSON.parse(byId("excerpt").textContent);
const compressed = Uint8Array.from(atob(excerpt.bytes), (character) => character.charCodeAt(0));
const unpacked = await new Response(new Blob([compressed]).stream().pipeThrough(new DecompressionStream("deflate"))).arrayBuffer();
const windows = excerpt.borders.at(-1);
const clock = new Float64Array(unpacked, 0, excerpt.steps.length * windows);
const levels = new Uint16Array(unpacked, clock.byteLength); // [4, targets, steps, windows]
for (let i = 0; i < clock.length; i++) if (i % windows) clock[i] += clock[i - 1];

function readTrace(series, target, step) {
  const [first, end] = excerpt.borders.slice(series, series + 2);
  const low = excerpt.low[target][series];
  const unit = excerpt.unit[target][series];
  const cube = (index, offset) => {
    const start = ((index * excerpt.targets.length + target) * excerpt.steps.length + step) * windows;
    return Float64Array.from(levels.subarray(start + first, start + end), (level) => (level === BLANK ? NaN : offset + level * unit));
  };
  const times = clock.subarray(step * windows + first, step * windows + end);
  const spacings = times.slice(1).map((time, i) => time - times[i]).sort();
  const forecast = cube(1, low);
  return {
    times,
    spacing: spacings[spacings.length >> 1] || 1,
    unit,
    actual: cube(0, low),
    forecast,
    lower: cube(2, -MIDDLE * unit).map((margin, i) => forecast[i] - margin),
    upper: cube(3, -MIDDLE * unit).map((margin, i) => forecast[i] + margin),
  };
}

// With no more decimals than `resolution` justifies.
function formatValue(value, resolution) {
  if (Number.isNaN(value)) return "–";
  const decimals = Math.min(20, Math.max(0, -Math.floor(Math.log10(resolution))));
  return value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals, signDisplay: "negative" });
}

// Times arrive on the data's own clock, so they are read as UTC and the reader's zone plays no part.
function formatTime(time, resolution) {
  if (!excerpt.dated) return formatValue(time, 1);
  const length = resolution >= DAY ? 10 : resolution >= 60e3 ? 16 : resolution >= 1e3 ? 19 : 23;
  return new Date(time).toISOString().slice(0, length).replace("T", " ");
}

function multiples(from, to, step) {
  const first = Math.ceil(from / step);
  return Array.from({ length: Math.floor(to / step) - first + 1 }, (_, i) => (first + i) * step);
}

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

// At most `count` round times, as [time, label].
function timeTicks(from, to, count) {
  const least = (to - from) / count;
  if (excerpt.dated && least > 14 * DAY) {
    const monthOf = (time) => 12 * new Date(time).getUTCFullYear() + new Date(time).getUTCMonth();
    const months = [1, 2, 3, 6].find((n) => n * 30 * DAY >= least) ?? 12 * Math.ceil(roundStep(least / (365 * DAY)));
    const times = multiples(monthOf(from) + 1, monthOf(to), months).map((month) => Date.UTC(Math.floor(month / 12), month % 12));
    return times.map((time) => [time, formatTime(time, DAY).slice(0, months < 12 ? 7 : 4)]);
  }
  const seconds = [1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 12 * 3600, 86400, 2 * 86400, 4 * 86400, 7 * 86400, 14 * 86400];
  const step = excerpt.dated && least > 500 ? 1e3 * seconds.find((n) => n * 1e3 >= least) : roundStep(Math.max(1, least));
  return multiples(from, to, step).map((time) => [time, formatTime(time, step)]);
}
