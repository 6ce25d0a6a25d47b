// The evidence for the similarity of two words.

import {
  formatInteger, formatPercent, formatRounded, renderBar, renderCard, renderChips, renderHeading,
  renderHint, renderMeter, renderNotes, renderTable, renderTerm, renderWordLink,
} from "../components.js";
import { h } from "../dom.js";
import { navigateTo, updateRoute } from "../router.js";
import { renderSearchBox } from "../search.js";
import { renderEmptyState } from "./placeholders.js";

export async function renderView({ params, store, space, fetchJson }) {
  if (!store.spaces.length)
    return renderEmptyState("The store has no vectors yet", "lexistack stack PATH");
  const [first, second] = [params.get("first"), params.get("second")];
  if (!first || !second) return renderPairPrompt(first, second, space, fetchJson);
  const response = await fetchJson("explain", { first, second, space });
  const [a, b] = [response.first, response.second];
  const content = [
    renderHeading(
      [renderWordLink(a), h("span.faint", " and "), renderWordLink(b)],
      response.similarity === null
        ? "No cosine"
        : ["Cosine ", h("b", response.similarity.toFixed(3))],
      " in space ",
      renderTerm(response.space),
    ),
    renderPairInputs(a, b),
    renderNotes(response.notes),
    renderHint(
      "A bar shows how much a context counts. The figures are its link weights with each word.",
    ),
    h(
      "div.columns",
      renderContexts("shared", "Contexts they share", response.shared, response),
      renderContexts(
        "first", ["Typical of ", renderTerm(a), " alone"], response.first_only, response,
      ),
      renderContexts(
        "second", ["Typical of ", renderTerm(b), " alone"], response.second_only, response,
      ),
    ),
    h(
      "div.columns",
      renderCard("Direct link", renderDirectLink(response)),
      renderCard("In the dictionaries", renderPath(response.path)),
      renderCard("Shared spelling", renderSpelling(response.spelling)),
    ),
    response.sources.length && renderCard("Where the evidence comes from", renderSources(response)),
  ];
  return { title: `${a} and ${b}`, word: a, content, snippets: response.recipe };
}

async function renderPairPrompt(first, second, space, fetchJson) {
  const word = first ?? second;
  const suggestions = word
    ? (await fetchJson("neighbors", { word, space, k: 12 }).catch(() => ({ neighbors: [] })))
        .neighbors
    : (await fetchJson("search", { k: 12 })).words;
  const getHref = (other) => updateRoute({ [first ? "second" : "first"]: other });
  const content = h(
    "div.empty",
    renderHeading(
      "Explain", "Why two words lie where they do: what they share, and what parts them.",
    ),
    renderPairInputs(first, second),
    suggestions.length &&
      renderHint(word ? ["Or take a neighbor of ", renderTerm(word)] : "Or begin with"),
    renderChips(suggestions.map((suggestion) => suggestion.word), getHref),
  );
  return { title: "Explain", word, content };
}

function renderPairInputs(first, second) {
  const getInputValue = (id) => document.getElementById(id).value.trim();
  const onSelect = () => {
    navigateTo(updateRoute({ first: getInputValue("first"), second: getInputValue("second") }));
    if (!getInputValue("second")) document.getElementById("second").focus();
  };
  return h(
    "div.controls.pair",
    renderSearchBox({ id: "first", label: "First word", value: first, onSelect }),
    renderSearchBox({ id: "second", label: "Second word", value: second, onSelect }),
  );
}

function renderContexts(side, title, contexts, { first, second }) {
  const maxShare = Math.max(...contexts.map(({ share }) => share));
  const rows = contexts.map((context) => [
    [renderWordLink(context.word), renderBar(context.share / maxShare)],
    ...[context.first_weight, context.second_weight].map((weight) =>
      weight ? formatRounded(weight) : "–",
    ),
  ]);
  const table = renderTable(["Context", `#${first}`, `#${second}`], rows);
  return h(
    `section.card.contexts.${side}`, h("h2", title), rows.length ? table : renderHint("None."),
  );
}

function renderDirectLink({ link, inferred_link: inferred }) {
  return [
    link
      ? [
          h("p", h("b.figure", `${formatRounded(link.lift)}×`), " as often as by chance"),
          renderHint(
            `Their link weighs ${formatRounded(link.weight)}; ${formatPercent(link.near / link.weight)} of it is from one or two words apart.`,
          ),
        ]
      : renderHint("They never occur near each other."),
    inferred && renderHint(`Enhancement inferred a link of weight ${formatRounded(inferred)}.`),
  ];
}

function renderPath(steps) {
  if (!steps.length) return renderHint("No dictionary path joins them.");
  const renderStep = ({ relation, end, dictionaries }) =>
    h(
      "li",
      h("small", { title: dictionaries.join(", ") }, `${relation.toLowerCase()} →`),
      renderWordLink(end),
    );
  const dictionaryNames = [...new Set(steps.flatMap(({ dictionaries }) => dictionaries))];
  return [
    h("ol.path", h("li", renderWordLink(steps[0].start)), steps.map(renderStep)),
    dictionaryNames.length && renderHint(`From ${dictionaryNames.join(", ")}.`),
  ];
}

function renderSpelling(substrings) {
  return substrings.length
    ? h(
        "ul.chips",
        substrings.map((substring) => h("li.chip", renderTerm(substring))),
      )
    : renderHint("None.");
}

function renderSources({ first, second, sources }) {
  const rows = sources.map((source) => [
    renderTerm(source.name),
    renderMeter(source.share, formatPercent(source.share)),
    formatInteger(source.first_count),
    formatInteger(source.second_count),
    source.link ? formatRounded(source.link) : "–",
  ]);
  const titles = [
    "Source", "Share of the evidence", `#Uses of ${first}`, `#Uses of ${second}`, "#Their link",
  ];
  return renderTable(titles, rows);
}
