// A word's link graph. The route's `open` parameter lists the expanded words.

import {
  formatCount, renderButton, renderCheckbox, renderHeading, renderHint, renderSelect, renderTerm,
  renderZoomButtons,
} from "../components.js";
import { announceText, h, setChildren } from "../dom.js";
import { graph } from "../graph/renderer.js";
import { RELATION_LABELS, TYPE_LABELS } from "../relations.js";
import { buildRoute, navigateTo, updateRoute } from "../router.js";
import { renderWordPrompt } from "./placeholders.js";
import { renderRelationLists, renderSwatch } from "./relations.js";

const MAX_EXPANDED_WORDS = 50;

export async function renderView({ params, fetchJson }) {
  if (!params.has("word")) {
    return renderWordPrompt(
      fetchJson, "Graph", "A word's links in the corpora and the dictionaries.",
    );
  }
  const [hiddenTypes, k] = [params.getAll("without"), params.get("k") ?? 5];
  const response = await fetchJson("links", {
    word: [params.get("word"), ...params.getAll("open")],
    without: hiddenTypes,
    k,
  });
  const [root, ...expandedWords] = response.words.map(({ word }) => word);
  const [stage, details] = [h("div.stage", renderZoomButtons(graph)), h("section.card")];
  const toggleWord = (word) => {
    if (word === root) return;
    const otherWords = expandedWords.filter((other) => other !== word);
    navigateTo(
      updateRoute({
        open: expandedWords.includes(word)
          ? otherWords
          : [...otherWords, word].slice(1 - MAX_EXPANDED_WORDS),
      }),
    );
  };
  const onSelect = (word) => {
    const hadFocus = details.contains(document.activeElement);
    setChildren(details, renderDetails(word, response, toggleWord));
    if (hadFocus) details.querySelector("button, a").focus();
    announceText(
      `${word}, ${[root, ...expandedWords].includes(word) ? "open" : "closed"}. ${describeLinks(word, response)}`,
    );
  };
  const content = [
    renderHeading(
      renderTerm(root),
      `${formatCount(response.nodes.length, "word")}. Click one to open or close it; point at one to see its links to the rest.`,
    ),
    renderLegend(response.links, hiddenTypes, k),
    h("div.with-side.wide", stage, h("aside", details)),
    renderHint(
      "In the graph: arrow keys move between words, Enter opens or closes one, + and − zoom, 0 fits.",
    ),
  ];
  const onMount = () => {
    stage.prepend(graph.element);
    graph.showGraph(response, { onToggle: toggleWord, onSelect });
  };
  return { title: `Graph of ${root}`, word: root, content, snippets: response.recipe, onMount };
}

function renderDetails(word, response, toggleWord) {
  const root = response.words[0].word;
  const expandedNode = response.words.find((node) => node.word === word);
  const renderWordButtons = (words) =>
    h(
      "ul.chips",
      words.map((other) =>
        h("li", renderButton(renderTerm(other), () => graph.selectWord(other), { class: "chip" })),
      ),
    );
  return [
    h("h2", renderTerm(word)),
    h(
      "p.actions",
      word !== root && [
        renderButton(expandedNode ? "Close" : "Open", () => toggleWord(word), { id: "toggle" }),
        h("a", { href: updateRoute({ word, open: null }) }, "Start here"),
        h("a", { href: buildRoute("explain", { first: root, second: word }) }, "Explain"),
      ],
      h("a", { href: buildRoute("neighbors", { word }) }, "Neighbors"),
    ),
    expandedNode
      ? renderRelationLists(expandedNode.relations, renderWordButtons)
      : renderHint(describeLinks(word, response)),
    expandedNode?.relations.length === 0 && renderHint("It has no links of the chosen types."),
  ];
}

/** Describe each link from an expanded word to `word` in one sentence. */
function describeLinks(word, { words: expandedNodes }) {
  const sentences = expandedNodes.flatMap((node) =>
    node.relations
      .filter(({ strongest }) => strongest.some((link) => link.word === word))
      .map(({ relation }) => `${RELATION_LABELS[relation]}: ${node.word} → ${word}.`),
  );
  return sentences.join(" ");
}

function renderLegend(links, hiddenTypes, k) {
  const renderTypeCheckbox = (type) => {
    const isDrawn = links.some((link) => link.type === type);
    const label = [renderSwatch(type), h(isDrawn ? "code" : "code.faint", type)];
    return renderCheckbox(type, label, !hiddenTypes.includes(type), (isChecked) => {
      navigateTo(
        updateRoute({
          without: isChecked
            ? hiddenTypes.filter((other) => other !== type)
            : [...hiddenTypes, type],
        }),
      );
    });
  };
  return h(
    "div.legend",
    { role: "group", "aria-label": "Links to show" },
    Object.keys(TYPE_LABELS).map(renderTypeCheckbox),
    h(
      "label.check",
      renderSelect("k", [3, 5, 10, 20], k, (size) => navigateTo(updateRoute({ k: size }))),
      "of each",
    ),
  );
}
