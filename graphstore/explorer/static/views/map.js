// A map of a space, or of the words around one word.

import {
  formatInteger, renderButton, renderCard, renderHeading, renderHint, renderTerm, renderZoomButtons,
} from "../components.js";
import { announceText, h, setChildren } from "../dom.js";
import { getRegionHue, map } from "../map/renderer.js";
import { buildRoute, updateRoute } from "../router.js";
import { renderEmptyState } from "./placeholders.js";

export const loadingMessage = "Laying out the map…";

export async function renderView({ params, store, space, fetchJson }) {
  if (!store.spaces.length)
    return renderEmptyState("The store has no vectors yet", "lexistack stack PATH");
  const { points, regions, recipe } = await fetchJson("map", { space, word: params.get("word") });
  const center = params.has("word") ? points[0].word : null;
  const stage = h("div.stage", renderZoomButtons(map));
  const details = h("section.card", { hidden: true });
  let selectedWord;
  async function selectWord(word) {
    selectedWord = word;
    details.hidden ||= !word;
    map.highlightWords([word ?? center]);
    if (!word) return;
    announceText(word);
    const response = await fetchJson("neighbors", { word, space }).catch(() => ({ neighbors: [] }));
    if (selectedWord !== word || !details.isConnected) return;
    const neighbors = response.neighbors.map((neighbor) => neighbor.word);
    const hadFocus = details.contains(document.activeElement);
    setChildren(details, renderDetails(word, neighbors, points, selectWord)).hidden = false;
    if (hadFocus) details.querySelector("a").focus();
    map.highlightWords([word, ...neighbors]);
  }
  const title = center ? ["Around ", renderTerm(center)] : ["Map of ", renderTerm(space)];
  const subtitle = center
    ? [
        `Its ${formatInteger(points.length - 1)} nearest words. `,
        h("a", { href: updateRoute({ word: null }) }, "See the whole space"),
      ]
    : `The ${formatInteger(points.length)} commonest words. Zoom in to read more, or search to map any word's neighbors.`;
  const content = [
    renderHeading(title, subtitle),
    h(
      "div.with-side.wide",
      stage,
      h("aside", details, renderCard("Regions", h("ul.regions", regions.map(renderRegion)))),
    ),
    renderHint(
      "Words that lie close are used alike; long distances mean little. ",
      "In the map: arrow keys move, + and − zoom, 0 fits, Enter selects the word in the middle.",
    ),
  ];
  const onMount = () => {
    stage.prepend(map.element);
    const regionWords = new Set(center ? [] : regions.flat());
    map.showMap(
      points.toSorted((a, b) => regionWords.has(b.word) - regionWords.has(a.word)), selectWord,
    );
    map.highlightWords([center]);
  };
  return {
    title: center ? `Around ${center}` : `Map of ${space}`,
    word: center,
    content,
    snippets: recipe,
    onMount,
  };
}

function renderRegion(words, regionIndex) {
  const text = words.map((word, index) => [index && ", ", renderTerm(word)]);
  const label = [h("span.dot", { "--hue": getRegionHue(regionIndex) }), h("span", text)];
  return h("li", renderButton(label, () => map.fitView(regionIndex)));
}

function renderDetails(word, neighbors, points, selectWord) {
  const renderChip = (other) =>
    points.some((point) => point.word === other)
      ? renderButton(renderTerm(other), () => selectWord(other), { class: "chip" })
      : h(
          "a.chip.elsewhere",
          { href: updateRoute({ word: other }), title: "Not on this map" },
          renderTerm(other),
        );
  return [
    h("h2", renderTerm(word)),
    h(
      "p.actions",
      h("a", { href: updateRoute({ word }) }, "Map around it"),
      h("a", { href: buildRoute("neighbors", { word }) }, "Neighbors"),
      h("a", { href: buildRoute("graph", { word }) }, "Graph"),
    ),
    renderHint("Its nearest words. Those in dashes are not on this map."),
    h("ul.chips", neighbors.map((other) => h("li", renderChip(other)))),
  ];
}
