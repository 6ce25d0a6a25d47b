// The default view: the store's size, its sources and its spaces.

import {
  formatInteger, renderCard, renderChips, renderHeading, renderHint, renderNotes, renderTable,
  renderTerm,
} from "../components.js";
import { h } from "../dom.js";
import { buildQuery, buildRoute } from "../router.js";
import { renderEmptyState } from "./placeholders.js";

export async function renderView({ store, fetchJson }) {
  if (!store.sources.length && !store.spaces.length) {
    return renderEmptyState("This store is empty", "lexistack stack PATH");
  }
  const { words } = await fetchJson("search", { k: 12 });
  const totals = {
    "words in Cypher": store.word_nodes,
    "links in Cypher": store.co_occurs_links,
    documents: store.documents,
    tokens: store.tokens,
  };
  const tiles = Object.entries(totals).map(([name, total]) =>
    h("div.card", h("dt", name), h("dd", formatInteger(total))),
  );
  const content = [
    renderHeading("What is in this store", "Search for a word above, or begin with one of these."),
    renderChips(words.map(({ word }) => word)),
    renderNotes(
      store.updating ? ["A job is rewriting the graph, so links may be out of date."] : [],
    ),
    h("dl.tiles", tiles),
    renderCard("Sources", renderSources(store.sources)),
    renderCard(
      "Spaces",
      store.spaces.length
        ? renderSpaces(store.spaces)
        : renderHint("None yet: run lexistack train."),
    ),
    renderCard("Settings", renderSettings(store.settings)),
  ];
  return { title: "Store", content, snippets: store.recipe };
}

function renderSources(sources) {
  const corpora = sources.filter(({ kind }) => kind !== "dictionary");
  const rows = sources.map((source) =>
    [
      h("b", renderTerm(source.name)),
      source.kind,
      [source.words, source.documents, source.tokens, source.relations].map(formatInteger),
      corpora.length > 1 &&
        corpora.includes(source) &&
        h("a", { href: buildRoute("compare", { first: source.name }) }, "Compare"),
    ].flat(),
  );
  return renderTable(["Name", "Kind", "#Words", "#Documents", "#Tokens", "#Relations", "#"], rows);
}

function renderSpaces(spaces) {
  const formatWeight = ([name, weight]) => (weight === 1 ? name : `${name} × ${weight}`);
  const rows = spaces.map((space) => [
    h("b", renderTerm(space.name)),
    space.method,
    space.follows === "all"
      ? "all sources"
      : Object.entries(space.follows).map(formatWeight).join(", "),
    ...[space.words, space.dimensions, space.version].map(formatInteger),
    h("a", { href: `#/map${buildQuery({ space: space.name })}` }, "Map"),
  ]);
  return renderTable(["Name", "Method", "Follows", "#Words", "#Dimensions", "#Version", "#"], rows);
}

function renderSettings(settings) {
  const formatValue = (value) => {
    if (Array.isArray(value)) return value.length ? formatInteger(value.length) : "none";
    return { true: "yes", false: "no" }[value] ?? String(value);
  };
  const renderEntry = ([name, value]) =>
    h("div", h("dt", name.replaceAll("_", " ")), h("dd", formatValue(value)));
  return h("dl.settings", Object.entries(settings).map(renderEntry));
}
