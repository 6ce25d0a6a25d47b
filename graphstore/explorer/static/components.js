// Number formatters and the UI components that views share.

import { h } from "./dom.js";
import { buildRoute } from "./router.js";

const INTEGER_FORMAT = new Intl.NumberFormat("en");
const ROUNDED_FORMAT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const formatInteger = (number) => (number == null ? "–" : INTEGER_FORMAT.format(number));
export const formatRounded = (number) => ROUNDED_FORMAT.format(number);
export const formatPercent = (fraction) => `${Math.round(100 * fraction)}%`;
export const formatCount = (number, noun) =>
  `${formatInteger(number)} ${noun}${number === 1 ? "" : "s"}`;

/** Isolate user text, so that right-to-left text does not reorder its surroundings. */
export const renderTerm = (text) => h("bdi", text);

export const renderWordLink = (word) =>
  h("a.word", { href: buildRoute("neighbors", { word }) }, renderTerm(word));

export function renderChips(words, getHref = (word) => buildRoute("neighbors", { word })) {
  const renderChip = (word) => h("li", h("a.chip", { href: getHref(word) }, renderTerm(word)));
  return h("ul.chips", words.map(renderChip));
}

export const renderBar = (fraction) =>
  h("span.bar", { "--share": Math.min(1, Math.max(0, fraction || 0)) });

export const renderMeter = (fraction, text) =>
  h("span.meter", renderBar(fraction), h("span", text));

export const renderHint = (...text) => h("p.hint", text);

export const renderHeading = (title, ...subtitle) =>
  h("hgroup", h("h1", { tabindex: -1 }, title), subtitle.length && h("p", subtitle));

export const renderCard = (title, ...content) =>
  h("section.card", title && h("h2", title), content);

export const renderNotes = (sentences) => sentences.map((sentence) => h("p.note", sentence));

/** A title that starts with "#" marks a numeric column. */
export function renderTable(titles, rows) {
  const getCellClass = (column) => (titles[column].startsWith?.("#") ? ".number" : "");
  const headerCells = titles.map((title, column) =>
    h(`th${getCellClass(column)}`, { scope: "col" }, getCellClass(column) ? title.slice(1) : title),
  );
  const bodyRows = rows.map((row) =>
    h("tr", row.map((cell, column) => h(`td${getCellClass(column)}`, cell))),
  );
  return h("div.scrolling", h("table", h("thead", h("tr", headerCells)), h("tbody", bodyRows)));
}

export const renderButton = (text, onclick, attributes = {}) =>
  h("button", { type: "button", onclick, ...attributes }, text);

export const renderField = (label, control) => h("label.field", h("span", label), control);

/** `choices` are values or [value, label] pairs. `id` restores the focus after a render. */
export function renderSelect(id, choices, selectedValue, onChange) {
  const pairs = choices.map((choice) => [choice].flat().map(String));
  const current = String(selectedValue ?? "");
  // A manually edited route may have a value that is not in `choices`.
  if (!pairs.some(([value]) => value === current)) pairs.push([current]);
  const options = pairs.map(([value, text = value]) =>
    h("option", { value, selected: value === current }, text),
  );
  return h("select", { id, onchange: (event) => onChange(event.target.value) }, options);
}

export function renderCheckbox(id, label, checked, onChange) {
  const onchange = (event) => onChange(event.target.checked);
  return h("label.check", h("input", { id, type: "checkbox", checked, onchange }), label);
}

export function renderZoomButtons({ zoomBy, fitView }) {
  const getLabelAttributes = (label) => ({ "aria-label": label, title: label });
  return h(
    "div.zoom",
    renderButton("+", () => zoomBy(1.5), getLabelAttributes("Zoom in")),
    renderButton("−", () => zoomBy(1 / 1.5), getLabelAttributes("Zoom out")),
    renderButton("Fit", () => fitView(), getLabelAttributes("Fit everything")),
  );
}
