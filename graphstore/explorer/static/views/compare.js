// The words that two sources use differently.

import {
  formatCount, formatInteger, formatPercent, renderButton, renderCard, renderChips, renderField,
  renderHeading, renderHint, renderMeter, renderNotes, renderSelect, renderTerm, renderWordLink,
} from "../components.js";
import { h } from "../dom.js";
import { navigateTo, updateRoute } from "../router.js";
import { renderSearchBox } from "../search.js";
import { renderEmptyState } from "./placeholders.js";

const MAX_RESULTS = 100;

export const loadingMessage = "Comparing. The first time, two large sources take a while…";

export async function renderView({ params, store, fetchJson }) {
  const corpora = store.sources.filter(({ kind }) => kind !== "dictionary").map(({ name }) => name);
  if (corpora.length < 2) {
    return renderEmptyState("Comparing takes two corpora", "lexistack stack PATH --name NAME");
  }
  const first = params.get("first") ?? corpora.find((name) => name !== params.get("second"));
  const second = params.get("second") ?? corpora.find((name) => name !== first);
  const [word, k] = [params.get("word"), Number(params.get("k") ?? 20)];
  const limits = {
    min_confidence: params.get("min_confidence") ?? 0.8,
    min_count: params.get("min_count") ?? 20,
  };
  const response = await fetchJson("compare", { first, second, word, k, ...limits });
  const moreHref = updateRoute({ k: Math.min(MAX_RESULTS, 2 * k) });
  const content = [
    renderHeading(
      [renderTerm(first), h("span.faint", " against "), renderTerm(second)],
      `Of ${formatCount(response.compared, "word")} that both use enough, ${formatInteger(response.shifted)} shifted. Beside each are its neighbors in either source.`,
    ),
    renderControls(corpora, { first, second, word }, limits),
    renderNotes(response.notes),
    renderCard(
      null, response.shifts.length ? renderShifts(response) : renderHint("No word to show."),
    ),
    response.shifts.length === k &&
      k < MAX_RESULTS &&
      h("p.actions", h("a", { id: "more", href: moreHref }, "Show more")),
  ];
  return { title: `${first} against ${second}`, content, snippets: response.recipe };
}

function renderControls(corpora, { first, second, word }, limits) {
  const renderLimitSelect = (name, choices) =>
    renderSelect(name, choices, limits[name], (value) =>
      navigateTo(updateRoute({ [name]: value })),
    );
  const swapped = { first: second, second: first };
  const selectSources = (values) =>
    navigateTo(updateRoute(values.first === values.second ? swapped : values));
  return h(
    "div.controls",
    renderField(
      "This source",
      renderSelect("first", corpora, first, (name) => selectSources({ first: name, second })),
    ),
    renderButton("⇄", () => selectSources(swapped), {
      id: "swap",
      "aria-label": "Swap the sources",
    }),
    renderField(
      "Against",
      renderSelect("second", corpora, second, (name) => selectSources({ first, second: name })),
    ),
    renderField(
      "Confidence",
      renderLimitSelect("min_confidence", [[0, "any"], [0.5, "50%"], [0.8, "80%"], [0.95, "95%"]]),
    ),
    renderField("Uses in each", renderLimitSelect("min_count", [5, 20, 100])),
    renderSearchBox({
      id: "word",
      label: "Check one word",
      value: word,
      onSelect: (selectedWord) => navigateTo(updateRoute({ word: selectedWord })),
    }),
    word && h("a", { href: updateRoute({ word: null }) }, "Show the largest shifts"),
  );
}

function renderShifts({ first, second, shifts }) {
  const renderSide = (name, source, count, neighbors) =>
    h(
      `div.${name}`,
      h("small", renderTerm(source), ` · ${formatCount(count, "use")}`),
      renderChips(neighbors),
    );
  const renderShift = (shift) =>
    h(
      "li",
      h(
        "div",
        h("b", renderWordLink(shift.word)),
        renderMeter(shift.change, shift.change.toFixed(2)),
        h(
          "small",
          `${shift.confidence > 0.99 ? "over 99%" : formatPercent(shift.confidence)} confidence`,
        ),
      ),
      renderSide("first", first, shift.first_count, shift.first_neighbors),
      renderSide("second", second, shift.second_count, shift.second_neighbors),
    );
  return h("ol.shifts", shifts.map(renderShift));
}
