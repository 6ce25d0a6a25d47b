// A word's nearest neighbors with filters, its occurrences and its links.

import {
  formatCount, formatInteger, formatRounded, renderCard, renderCheckbox, renderChips, renderField,
  renderHeading, renderHint, renderMeter, renderNotes, renderSelect, renderTable, renderTerm,
  renderWordLink,
} from "../components.js";
import { h } from "../dom.js";
import { buildRoute, navigateTo, updateRoute } from "../router.js";
import { renderEmptyState, renderWordPrompt } from "./placeholders.js";
import { renderRelationLists } from "./relations.js";

const FILTERS = [
  "within", "absent_from", "min_count", "not_in_dictionary", "inferred", "antonyms", "linked",
];
const DEFAULT_RESULTS = 15;
const MAX_RESULTS = 1000;

export async function renderView({ params, store, space, fetchJson }) {
  if (!store.spaces.length)
    return renderEmptyState("The store has no vectors yet", "lexistack stack PATH");
  if (!params.has("word")) {
    return renderWordPrompt(fetchJson, "Neighbors", "The words that are used most like a word.");
  }
  const k = params.get("k") ?? DEFAULT_RESULTS;
  const queryValues = Object.fromEntries(
    ["word", "guess", ...FILTERS].map((name) => [name, params.getAll(name)]),
  );
  const response = await fetchJson("neighbors", { ...queryValues, space, k });
  const { word } = response;
  // A guessed word has no node, and a running job may not have written one yet.
  const links = response.guessed
    ? null
    : await fetchJson("links", { word, k: 8 }).catch(() => null);
  const node = links?.words[0];
  const content = [
    renderHeading(
      renderTerm(word),
      node?.count ? `${formatCount(node.count, "use")} · ` : "",
      "space ",
      renderTerm(space),
    ),
    renderNotes(
      [
        response.guessed &&
          "This word has no vector. These neighbors are guessed from its spelling.",
        response.inferred && "This word is known from dictionaries alone.",
      ].filter(Boolean),
    ),
    h(
      "div.with-side",
      renderCard(
        "Nearest words", renderFilters(params, store), renderNeighbors(response, Number(k)),
      ),
      node && h("aside", renderOccurrences(node, store), renderLinks(node)),
    ),
  ];
  return { title: word, word, content, snippets: response.recipe };
}

function renderNeighbors({ word, guessed, neighbors }, k) {
  if (!neighbors.length) return renderHint("No word passes these filters.");
  const renderExplainLink = (second) => {
    const href = buildRoute("explain", { first: word, second });
    return h("a", { href, "aria-label": `Why ${word} and ${second}?` }, "Why?");
  };
  const rows = neighbors.map((neighbor) => [
    renderWordLink(neighbor.word),
    renderMeter(neighbor.similarity, neighbor.similarity.toFixed(3)),
    !guessed && renderExplainLink(neighbor.word),
  ]);
  const moreHref = updateRoute({ k: Math.min(MAX_RESULTS, 2 * k) });
  return [
    renderTable(["Word", "Cosine", "#"], rows),
    neighbors.length === k &&
      k < MAX_RESULTS &&
      h("p.actions", h("a", { id: "more", href: moreHref }, "Show more")),
  ];
}

function renderFilters(params, store) {
  const createSetter = (name) => (value) => navigateTo(updateRoute({ [name]: value }));
  const names = store.sources.map(({ name }) => name);
  const renderSourceSelect = (name, emptyLabel) =>
    renderSelect(name, [["", emptyLabel], ...names], params.get(name), createSetter(name));
  const renderFlag = (name, label, value) =>
    renderCheckbox(name, label, params.get(name) === value, (isChecked) =>
      createSetter(name)(isChecked ? value : null),
    );
  const minCountInput = h("input", {
    id: "min_count",
    type: "number",
    min: 0,
    placeholder: "any",
    value: params.get("min_count"),
    onchange: ({ target }) => target.reportValidity() && createSetter("min_count")(target.value),
  });
  const clearHref = updateRoute(Object.fromEntries(FILTERS.map((name) => [name, null])));
  return h(
    "div.controls",
    { role: "group", "aria-label": "Filters" },
    names.length > 1 && [
      renderField("Found in", renderSourceSelect("within", "any source")),
      renderField("Absent from", renderSourceSelect("absent_from", "no source")),
    ],
    renderField("Used at least", minCountInput),
    FILTERS.some((name) => params.has(name)) && h("a", { href: clearHref }, "Clear filters"),
    store.sources.some(({ kind }) => kind === "dictionary") &&
      h(
        "div.checks",
        renderFlag("antonyms", "No antonyms", "false"),
        renderFlag("linked", "Not yet linked to it", "false"),
        renderFlag("not_in_dictionary", "In no dictionary", "true"),
        renderFlag("inferred", "Add dictionary-only words", "true"),
      ),
  );
}

function renderOccurrences({ sources }, store) {
  if (!sources.length) return null;
  const tokens = new Map(store.sources.map((source) => [source.name, source.tokens]));
  const rates = sources.map(({ name, count }) =>
    tokens.get(name) ? (1e6 * count) / tokens.get(name) : 0,
  );
  const rows = sources.map(({ name, count }, row) => [
    renderTerm(name),
    renderMeter(rates[row] / Math.max(...rates), formatRounded(rates[row])),
    formatInteger(count),
  ]);
  return renderCard("Where it occurs", renderTable(["Source", "Per million", "#Uses"], rows));
}

function renderLinks({ word, relations }) {
  return renderCard(
    "Its links",
    relations.length ? renderRelationLists(relations, renderChips) : renderHint("It has none."),
    h(
      "p.actions",
      h("a", { href: buildRoute("graph", { word }) }, "Open the graph"),
      h("a", { href: buildRoute("map", { word }) }, "Map its neighbors"),
    ),
  );
}
