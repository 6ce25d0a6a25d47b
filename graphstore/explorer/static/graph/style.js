// The graph's Cytoscape style. Link types differ in width, dashes and arrows as well as in color.

import { TYPE_LABELS } from "../relations.js";
import { getThemeValue } from "../theme.js";

const DASH_PATTERNS = { RELATED: [7, 4], INFERRED: [2, 4], ANTONYM: [12, 3, 2, 3] };
const measureContext = document.createElement("canvas").getContext("2d");
measureContext.font = `15px ${getThemeValue("font")}`;
const MAX_LABEL_WIDTH = 170;

export function measureNode(word) {
  return {
    width: Math.min(measureContext.measureText(word).width, MAX_LABEL_WIDTH) + 22,
    height: 28,
  };
}

export function buildGraphStyle() {
  const rules = {
    node: {
      label: "data(word)",
      shape: "round-rectangle",
      "corner-radius": 14,
      width: "data(width)",
      height: "data(height)",
      "background-color": getThemeValue("card"),
      "border-color": getThemeValue("line"),
      "border-width": 1.5,
      color: getThemeValue("text"),
      "font-family": getThemeValue("font"),
      "font-size": 15,
      "text-valign": "center",
      "text-wrap": "ellipsis",
      "text-max-width": MAX_LABEL_WIDTH + 8,
      "overlay-opacity": 0,
    },
    edge: { width: 1.8, "curve-style": "bezier", "control-point-step-size": 16, events: "no" },
    // To limit clutter, links between collapsed nodes show only for a selected or hovered node.
    "edge[!isPrimary]": { display: "none" },
    'edge[type = "SYNONYM"]': { width: 3 },
    'edge[type = "BROADER"]': { "target-arrow-shape": "triangle" },
  };
  for (const type of Object.keys(TYPE_LABELS)) {
    const color = getThemeValue(type);
    rules[`node[type = "${type}"]`] = { "border-color": color };
    rules[`edge[type = "${type}"]`] = {
      ...rules[`edge[type = "${type}"]`],
      ...(DASH_PATTERNS[type] && {
        "line-style": "dashed",
        "line-dash-pattern": DASH_PATTERNS[type],
      }),
      "line-color": color,
      "target-arrow-color": color,
    };
  }
  const solidStyle = {
    "background-color": getThemeValue("text"),
    "border-color": getThemeValue("text"),
  };
  rules["node[?open]"] = { ...solidStyle, color: getThemeValue("card") };
  rules["node.current"] = {
    "outline-width": 3,
    "outline-offset": 2,
    "outline-color": getThemeValue("accent"),
  };
  rules[".dimmed"] = { opacity: 0.15 };
  rules["edge[!isPrimary].highlighted, edge[!isPrimary].current"] = {
    display: "element",
    width: 1.2,
    opacity: 0.7,
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}
