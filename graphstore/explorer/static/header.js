// The header that all views share: search box, space selector and tabs.

import { h, setChildren } from "./dom.js";
import { buildRoute, navigateTo, parseRoute, updateRoute } from "./router.js";
import { renderSearchBox } from "./search.js";

// Each tab's title, and the route parameter that receives the current word.
const TABS = {
  neighbors: ["Neighbors", "word"],
  graph: ["Graph", "word"],
  map: ["Map", "word"],
  explain: ["Explain", "first"],
  compare: ["Compare"],
  store: ["Store"],
};

const tabs = Object.entries(TABS).map(([view, [title]]) => h("a", { "data-view": view }, title));
const spaceSelect = document.getElementById("space");

setChildren(document.querySelector("nav"), tabs);
setChildren(
  document.getElementById("search-container"),
  renderSearchBox({
    id: "search",
    label: "Search for a word",
    placeholder: "Search for a word  ( / )",
    onSelect: onSearch,
  }),
);
spaceSelect.addEventListener("change", () => navigateTo(updateRoute({ space: spaceSelect.value })));
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select")) return;
  event.preventDefault();
  document.getElementById("search").focus();
});

function onSearch(word, input) {
  if (!word) return;
  input.value = "";
  const { view } = parseRoute();
  navigateTo(
    TABS[view]?.[1] === "word"
      ? updateRoute({ word, open: null, guess: null })
      : buildRoute("neighbors", { word }),
  );
}

export function updateTabs(word) {
  for (const tab of tabs) {
    const { view } = tab.dataset;
    const parameter = TABS[view][1];
    tab.href = buildRoute(view, parameter ? { [parameter]: word } : {});
    tab.ariaCurrent = view === parseRoute().view ? "page" : null;
  }
}

export function updateSpaceSelect(names, space) {
  document.getElementById("spaces").hidden = names.length < 2;
  if ([...spaceSelect.options].map(({ value }) => value).join() !== names.join()) {
    setChildren(spaceSelect, names.map((name) => h("option", name)));
  }
  spaceSelect.value = space;
}
