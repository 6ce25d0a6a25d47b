// The panel under each view with its equivalent Cypher, shell and Python code.

import { renderButton, renderHint } from "./components.js";
import { h, setChildren } from "./dom.js";

const LANGUAGES = {
  Cypher: (snippets) =>
    snippets.statements.flatMap((statement) => [formatParameters(statement), statement.cypher]),
  Shell: (snippets) => snippets.statements.map((statement) => statement.shell),
  Python: (snippets) => [snippets.python],
};

// The panel's state persists across views.
let isOpen = false;
let language = "Cypher";

export function renderSnippetPanel(snippets) {
  const blocks = h("div");
  const tabs = Object.keys(LANGUAGES).map((name) => renderButton(name, () => selectLanguage(name)));
  function selectLanguage(name) {
    language = name;
    for (const tab of tabs) tab.setAttribute("aria-pressed", tab.textContent === name);
    setChildren(blocks, LANGUAGES[name](snippets).filter(Boolean).map(renderCodeBlock));
  }
  selectLanguage(language);
  return h(
    "details.recipe",
    { open: isOpen, ontoggle: (event) => (isOpen = event.target.open) },
    h("summary", { id: "recipe" }, "The Cypher behind this view"),
    renderHint(snippets.note),
    h("div.tabs", tabs),
    blocks,
  );
}

/** Format a `:param` command for Neo4j Browser and cypher-shell. */
function formatParameters(statement) {
  const entries = Object.entries(statement.parameters);
  const pairs = entries.map(([name, value]) => `${name}: ${JSON.stringify(value)}`);
  return pairs.length && `:param {${pairs.join(", ")}}`;
}

function renderCodeBlock(text) {
  const copyButton = renderButton("Copy", async () => {
    await navigator.clipboard.writeText(text);
    copyButton.textContent = "Copied";
    setTimeout(() => (copyButton.textContent = "Copy"), 1500);
  });
  return h("div.code", h("pre", { tabindex: 0 }, text), copyButton);
}
