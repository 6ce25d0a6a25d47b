// Label selection and layout for the map.

export const LABEL_HEIGHT = 17;
const GAP = 5;

/**
 * Assign non-overlapping boxes to `points`, greedily in order. Boxes are in pixels from the map's
 * origin and depend only on `scale`, so that panning does not change the labels.
 */
export function layoutLabels(points, scale, getWidth) {
  const rows = new Map();
  const labelBoxes = new Map();
  for (const point of points) {
    const [x, y, width] = [point.x * scale, point.y * scale, getWidth(point)];
    const row = Math.floor(y / LABEL_HEIGHT);
    const adjacentRows = [row - 1, row, row + 1].map((index) => rows.get(index) ?? []);
    const isOverlapping = (other) =>
      Math.abs(other.y - y) < LABEL_HEIGHT &&
      Math.abs(other.x - x) < (other.width + width) / 2 + 2 * GAP;
    if (adjacentRows.some((boxes) => boxes.some(isOverlapping))) continue;
    const box = { x, y, width };
    adjacentRows[1].push(box);
    rows.set(row, adjacentRows[1]);
    labelBoxes.set(point, box);
  }
  return labelBoxes;
}
