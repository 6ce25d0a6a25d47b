// A map of words on a canvas. Higher zoom levels show more labels.

import { h } from "../dom.js";
import { createKeyHandler } from "../keyboard.js";
import { addThemeListener, getThemeValue } from "../theme.js";
import { addGestureListeners } from "./gestures.js";
import { LABEL_HEIGHT, layoutLabels } from "./labels.js";

const MARGIN = 45;
const MAX_LABEL_LENGTH = 24;

const element = h("canvas.drawing", {
  id: "map",
  tabindex: 0,
  role: "application",
  "aria-label":
    "Map of words. Arrow keys move it, plus and minus zoom, and Enter selects the word in the middle.",
  onkeydown: createKeyHandler({
    onArrow: (dx, dy) => panBy(-70 * dx, -70 * dy),
    onEnter: selectCenterWord,
    zoomBy,
    fitView,
  }),
});
const context = element.getContext("2d");
const camera = { x: 0, y: 0, scale: 1 };
let points = [];
let highlighted = [];
let labels, hovered, onSelect, frame;

addGestureListeners(element, {
  panBy,
  zoomBy,
  onClick: (position) => onSelect(findPointAt(position)?.word),
  onHover(position) {
    const point = position && findPointAt(position);
    element.classList.toggle("pointing", Boolean(point));
    if (point !== hovered) requestRedraw();
    hovered = point;
  },
});
new ResizeObserver(() => requestRedraw()).observe(element);
addThemeListener(() => requestRedraw());

export const map = { element, showMap, highlightWords, zoomBy, fitView };

export const getRegionHue = (region) => (250 + 150 * region) % 360;
const getRegionColor = (region) =>
  `oklch(${getThemeValue("region-lightness")} 0.13 ${getRegionHue(region)})`;

/** Draw /api/map points in order of label priority. `listener` gets the clicked word, if any. */
function showMap(mapPoints, listener) {
  // Only local distances are meaningful, so the map may be scaled to the canvas's aspect ratio.
  const getExtent = (axis) => Math.max(0.6, ...mapPoints.map((point) => Math.abs(point[axis])));
  const aspectRatio = Math.min(1.7, Math.max(0.6, element.clientWidth / element.clientHeight));
  const scaleX = Math.min(1, aspectRatio) / getExtent("x");
  const scaleY = Math.min(1, 1 / aspectRatio) / getExtent("y");
  context.font = `13px ${getThemeValue("font")}`;
  points = mapPoints.map((point) => {
    const characters = [...point.word];
    const text =
      characters.length > MAX_LABEL_LENGTH
        ? `${characters.slice(0, MAX_LABEL_LENGTH).join("")}…`
        : point.word;
    return {
      ...point,
      x: scaleX * point.x,
      y: scaleY * point.y,
      text,
      width: context.measureText(text).width,
    };
  });
  [onSelect, highlighted, hovered] = [listener, [], null];
  fitView();
}

/** Highlight `words`; emphasize the first and pan to it if it is out of view. */
function highlightWords(words) {
  highlighted = words.map((word) => points.find((point) => point.word === word)).filter(Boolean);
  if (highlighted.length && !isInView(toScreen(highlighted[0]), -MARGIN)) {
    Object.assign(camera, { x: highlighted[0].x, y: highlighted[0].y });
  }
  requestRedraw({ relabel: true });
}

/** Fit the viewport to `region`, or to all points if it is undefined. */
function fitView(region) {
  const regionPoints = points.filter((point) => region === undefined || point.region === region);
  const scales = [
    ["x", element.clientWidth], ["y", element.clientHeight + MARGIN],
  ].map(([axis, viewportSize]) => {
    const coordinates = regionPoints.map((point) => point[axis]);
    const [low, high] = [Math.min(...coordinates), Math.max(...coordinates)];
    camera[axis] = (low + high) / 2;
    return (viewportSize - 2 * MARGIN) / Math.max(high - low, 0.1);
  });
  camera.scale = Math.min(...scales);
  requestRedraw({ relabel: true });
}

function panBy(dx, dy) {
  camera.x = Math.min(1, Math.max(-1, camera.x - dx / camera.scale));
  camera.y = Math.min(1, Math.max(-1, camera.y - dy / camera.scale));
  requestRedraw();
}

function zoomBy(factor, anchor = { x: 0, y: 0 }) {
  const oldScale = camera.scale;
  camera.scale = Math.min(50_000, Math.max(100, oldScale * factor));
  const growth = camera.scale / oldScale - 1;
  panBy(-anchor.x * growth, -anchor.y * growth);
  requestRedraw({ relabel: true });
}

const toScreen = ({ x, y }) => ({
  x: (x - camera.x) * camera.scale,
  y: (y - camera.y) * camera.scale,
});

const isInView = ({ x, y }, margin) =>
  Math.abs(x) < element.clientWidth / 2 + margin && Math.abs(y) < element.clientHeight / 2 + margin;

function findNearestPoint(position) {
  const getDistance = (point) =>
    Math.hypot(toScreen(point).x - position.x, toScreen(point).y - position.y);
  const point = points.reduce((best, candidate) =>
    getDistance(candidate) < getDistance(best) ? candidate : best,
  );
  return { point, distance: getDistance(point) };
}

function findPointAt(position) {
  const labeled = [...(labels?.keys() ?? [])].find((point) => {
    const { x, y } = toScreen(point);
    return (
      Math.abs(x - position.x) < point.width / 2 + 2 && Math.abs(y - position.y) < LABEL_HEIGHT / 2
    );
  });
  const { point, distance } = findNearestPoint(position);
  return labeled ?? (distance < 8 ? point : null);
}

function selectCenterWord() {
  onSelect(findNearestPoint({ x: 0, y: 0 }).point.word);
}

function requestRedraw({ relabel = false } = {}) {
  if (relabel) labels = null;
  frame ??= requestAnimationFrame(() => {
    frame = null;
    if (element.isConnected) drawMap();
  });
}

function drawMap() {
  const [width, height, pixelRatio] = [element.clientWidth, element.clientHeight, devicePixelRatio];
  Object.assign(element, { width: width * pixelRatio, height: height * pixelRatio });
  context.setTransform(
    pixelRatio, 0, 0, pixelRatio, (width * pixelRatio) / 2, (height * pixelRatio) / 2,
  );
  Object.assign(context, {
    font: `13px ${getThemeValue("font")}`,
    textAlign: "center",
    textBaseline: "middle",
  });
  labels ??= layoutLabels(
    new Set([...highlighted, ...points]), camera.scale, (point) => point.width,
  );
  const visible = points.filter((point) => isInView(toScreen(point), 100));
  const regions = Map.groupBy(visible, (point) => point.region);
  const [cardColor, textColor, accentColor] = ["card", "text", "accent"].map(getThemeValue);
  for (const [region, members] of regions) {
    context.fillStyle = getRegionColor(region);
    context.globalAlpha = 0.3;
    context.beginPath();
    for (const { x, y } of members.filter((point) => !labels.has(point)).map(toScreen)) {
      context.moveTo(x, y);
      context.arc(x, y, 2.2, 0, 2 * Math.PI);
    }
    context.fill();
  }
  for (const [region, members] of regions) {
    const color = getRegionColor(region);
    for (const point of members.filter(
      (member) => labels.has(member) && !highlighted.includes(member),
    )) {
      drawLabel(point, color, cardColor, 0.75);
    }
  }
  for (const point of highlighted.filter((member) => labels.has(member))) {
    drawLabel(point, cardColor, point === highlighted[0] ? textColor : accentColor);
  }
  if (hovered) drawLabel(hovered, cardColor, textColor);
}

function drawLabel(point, color, background, opacity = 1) {
  const { x, y } = toScreen(point);
  Object.assign(context, { fillStyle: background, globalAlpha: opacity });
  context.beginPath();
  context.roundRect(
    x - point.width / 2 - 4, y - LABEL_HEIGHT / 2, point.width + 8, LABEL_HEIGHT, 6,
  );
  context.fill();
  Object.assign(context, { fillStyle: color, globalAlpha: 1 });
  context.fillText(point.text, x, y + 0.5);
}
