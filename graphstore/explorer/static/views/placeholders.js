// Placeholder pages for a view with no selected word, or for an empty store.

import { renderChips, renderHeading, renderHint } from "../components.js";
import { h } from "../dom.js";
import { updateRoute } from "../router.js";

export async function renderWordPrompt(fetchJson, title, subtitle) {
  const { words } = await fetchJson("search", { k: 12 });
  if (!words.length) return renderEmptyState("The store has no words yet", "lexistack stack PATH");
  const examples = renderChips(words.map(({ word }) => word), (word) => updateRoute({ word }));
  const content = h(
    "div.empty", renderHeading(title, subtitle), renderHint("Search above, or try"), examples,
  );
  return { title, content };
}

export function renderEmptyState(title, command) {
  const content = h(
    "div.empty", renderHeading(title, "Run this, then reload the page:"), h("pre", command),
  );
  return { title, content };
}
