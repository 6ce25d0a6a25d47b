// The link graph on a Cytoscape canvas, which persists across route changes.

import { h } from "../dom.js";
import { createKeyHandler } from "../keyboard.js";
import { getLinkType } from "../relations.js";
import { addThemeListener } from "../theme.js";
import cytoscape from "../vendor/cytoscape.esm.min.mjs";
import { computeLayout } from "./layout.js";
import { buildGraphStyle, measureNode } from "./style.js";

const PADDING = 30;
const MAX_FIT_ZOOM = 1.15;
const MIN_READABLE_ZOOM = 0.7;

const element = h("div.drawing", {
  id: "graph",
  tabindex: 0,
  role: "application",
  "aria-label": "Link graph. Arrow keys move between words, and Enter opens or closes one.",
  onkeydown: createKeyHandler({
    onArrow: moveSelection,
    onEnter: () => listeners.onToggle(selectedWord),
    zoomBy,
    fitView,
  }),
});
const container = element.appendChild(h("div"));
let cy, listeners, selectedWord, rootWord;

addThemeListener(() => cy?.style(buildGraphStyle()));
// Cytoscape requests animation frames until destroyed, so destroy it when `element` is detached.
new ResizeObserver(() => {
  if (element.isConnected) return;
  cy?.destroy();
  cy = rootWord = null;
}).observe(element);

export const graph = { element, showGraph, selectWord, zoomBy, fitView };

const buildId = (...parts) => JSON.stringify(parts);
const getNode = (word) => cy.getElementById(buildId(word));

function initCytoscape() {
  cy = cytoscape({
    container,
    layout: { name: "preset" },
    style: buildGraphStyle(),
    minZoom: 0.1,
    maxZoom: 3,
    boxSelectionEnabled: false,
    autounselectify: true,
  });
  cy.on("tap", "node", ({ target }) => {
    element.focus({ preventScroll: true });
    selectWord(target.data("word"));
    listeners.onToggle(selectedWord);
  });
  cy.on("mouseover", "node", ({ target }) => highlightNode(target));
  cy.on("mouseout", "node", () => highlightNode(null));
}

/** Draw a /api/links response. `callbacks` has `onToggle(word)` and `onSelect(word)`. */
function showGraph(response, callbacks) {
  listeners = callbacks;
  const isNewRoot = rootWord !== response.words[0].word;
  rootWord = response.words[0].word;
  if (cy) cy.resize();
  else initCytoscape();
  const aspectRatio = Math.min(1.6, Math.max(0.6, cy.width() / cy.height()));
  const elements = buildElements(response, computeLayout(response, measureNode, aspectRatio));
  cy.batch(() => {
    highlightNode(null);
    cy.elements()
      .filter((item) => isNewRoot || !elements.has(item.id()))
      .remove();
    const newElements = [];
    for (const [id, { data, position }] of elements) {
      const existing = cy.getElementById(id);
      // A dragged node keeps its position unless its layout position has changed.
      const hasMoved = position && (existing.data("x") !== data.x || existing.data("y") !== data.y);
      if (existing.empty()) newElements.push({ data: { id, ...data }, position });
      else if (hasMoved) existing.data(data).position(position);
      else existing.data(data);
    }
    cy.add(newElements);
  });
  selectWord(isNewRoot || getNode(selectedWord).empty() ? rootWord : selectedWord);
  fitView(MIN_READABLE_ZOOM, !isNewRoot);
}

function buildElements({ words: expandedNodes, links }, boxes) {
  const types = new Map();
  const primaryLinkIds = new Set();
  for (const { word, relations } of expandedNodes) {
    for (const { relation, strongest } of relations) {
      for (const { word: other } of strongest) {
        if (!types.has(other)) types.set(other, getLinkType(relation));
        primaryLinkIds.add(buildId(word, other)).add(buildId(other, word));
      }
    }
  }
  const elements = new Map();
  for (const [word, box] of boxes) {
    const open = expandedNodes.some((node) => node.word === word);
    const data = { word, open, type: types.get(word), ...box };
    elements.set(buildId(word), { data, position: { x: box.x, y: box.y } });
  }
  for (const { start, type, end } of links) {
    const data = {
      source: buildId(start),
      target: buildId(end),
      type,
      isPrimary: primaryLinkIds.has(buildId(start, end)),
    };
    elements.set(buildId(start, type, end), { data });
  }
  return elements;
}

function selectWord(word) {
  selectedWord = word;
  cy.elements(".current").removeClass("current");
  getNode(word).addClass("current").connectedEdges().addClass("current");
  listeners.onSelect(word);
}

function highlightNode(node) {
  element.classList.toggle("pointing", Boolean(node));
  cy.batch(() => {
    cy.elements(".dimmed, .highlighted").removeClass("dimmed highlighted");
    if (node)
      cy.elements().not(node.closedNeighborhood().addClass("highlighted")).addClass("dimmed");
  });
}

/** Select the nearest node in direction (dx, dy); lateral distance has weight 1.5. */
function moveSelection(dx, dy) {
  const origin = getNode(selectedWord).position();
  const { ele: next, value } = cy.nodes().min((node) => {
    const [x, y] = [node.position("x") - origin.x, node.position("y") - origin.y];
    const forwardDistance = x * dx + y * dy;
    return forwardDistance > 1 ? forwardDistance + 1.5 * Math.abs(x * dy - y * dx) : Infinity;
  });
  if (value === Infinity) return;
  selectWord(next.data("word"));
  const [box, viewport] = [next.boundingBox(), cy.extent()];
  if (box.x1 < viewport.x1 || box.x2 > viewport.x2 || box.y1 < viewport.y1 || box.y2 > viewport.y2)
    cy.center(next);
}

function zoomBy(factor) {
  cy.stop().zoom({
    level: cy.zoom() * factor,
    renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 },
  });
}

/** Fit all nodes, or if that needs a zoom below `minZoom`, those around `selectedWord`. */
function fitView(minZoom = cy.minZoom(), animate = false) {
  const box = cy.nodes().boundingBox();
  const [width, height] = [cy.width() - 2 * PADDING, cy.height() - 2 * PADDING];
  const zoom = Math.max(minZoom, Math.min(MAX_FIT_ZOOM, width / box.w, height / box.h));
  const clampCenter = (low, high, viewportSize, target) => {
    const halfExtent = viewportSize / zoom / 2;
    return high - low <= 2 * halfExtent
      ? (low + high) / 2
      : Math.min(Math.max(target, low + halfExtent), high - halfExtent);
  };
  const { x, y } = getNode(selectedWord).position();
  const pan = {
    x: cy.width() / 2 - zoom * clampCenter(box.x1, box.x2, width, x),
    y: cy.height() / 2 - zoom * clampCenter(box.y1, box.y2, height, y),
  };
  const isImmediate = !animate || matchMedia("(prefers-reduced-motion)").matches;
  if (isImmediate) cy.stop().viewport({ zoom, pan });
  else cy.stop().animate({ zoom, pan }, { duration: 220, easing: "ease-out" });
}
