// The layout of the map. A box is [x, y, width, height].

import { total } from "./format.js";

// A small topic is enlarged, so that it can be read and chosen, but never past this part of its siblings' mean area.
const MOST_ENLARGED = 0.6;

// A squarified treemap: add tiles to a strip along the short side while that makes them squarer.
// Return pairs of a topic and its box.
export function pack(siblings, [x, y, width, height], readableArea) {
  const whole = total(siblings.map((topic) => topic.size));
  const least = whole * Math.min(readableArea / (width * height), MOST_ENLARGED / siblings.length) || 1;
  const sorted = [...siblings].sort((a, b) => b.size - a.size);
  const sizes = sorted.map((topic) => Math.max(topic.size, least));
  const scale = (width * height) / total(sizes);
  const areas = sizes.map((size) => size * scale);
  const boxes = [];
  while (boxes.length < areas.length) {
    const [start, side, wide] = [boxes.length, Math.min(width, height), width >= height];
    const worst = (sum, last) => Math.max((areas[start] * side ** 2) / sum ** 2, sum ** 2 / (last * side ** 2));
    let [end, sum] = [start + 1, areas[start]];
    while (end < areas.length && worst(sum + areas[end], areas[end]) <= worst(sum, areas[end - 1])) sum += areas[end++];
    const thickness = sum / side;
    for (let i = start, along = 0; i < end; along += areas[i++] / thickness) {
      const length = areas[i] / thickness;
      boxes.push([sorted[i], wide ? [x, y + along, thickness, length] : [x + along, y, length, thickness]]);
    }
    if (wide) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}

// Stack the topics as bands of the full width, for a box in which tiles would be too narrow for their
// labels. Each gets at least the height `least(topic)`, even if the stack then outgrows the box.
export function stack(siblings, [x, y, width, height], least) {
  const bands = siblings.map((topic) => ({ topic, height: least(topic) }));
  let [room, size] = [height, total(siblings.map((topic) => topic.size))];
  // Those that need more than their share take it first, and the others divide the rest.
  for (const [at, band] of bands.sort((a, b) => a.topic.size / a.height - b.topic.size / b.height).entries()) {
    band.height = Math.max(band.height, size > 1e-12 ? (room * band.topic.size) / size : room / (bands.length - at));
    [room, size] = [room - band.height, size - band.topic.size];
  }
  let top = y;
  return bands.sort((a, b) => b.topic.size - a.topic.size).map((band) => {
    top += band.height;
    return [band.topic, [x, top - band.height, width, band.height]];
  });
}
