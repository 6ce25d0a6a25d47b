// Renders the view that the route names.
//
// A view's `renderView` returns {title, content}, and optionally the `word` for the tabs' links,
// its code `snippets`, and `onMount`, which is called once the content is in the document.

import { ApiError, fetchJson } from "./api.js";
import { setChildren } from "./dom.js";
import { updateSpaceSelect, updateTabs } from "./header.js";
import { parseRoute } from "./router.js";
import { renderSnippetPanel } from "./snippets.js";
import * as compare from "./views/compare.js";
import { renderError } from "./views/error.js";
import * as explain from "./views/explain.js";
import * as graph from "./views/graph.js";
import * as map from "./views/map.js";
import * as neighbors from "./views/neighbors.js";
import * as store from "./views/store.js";

const VIEWS = new Map(Object.entries({ store, neighbors, graph, map, explain, compare }));
const LOADING_DELAY_MILLISECONDS = 300;

const main = document.querySelector("main");
const loadingStatus = document.getElementById("loading-status");
let abortController;

async function loadRoute() {
  abortController?.abort();
  const { signal } = (abortController = new AbortController());
  const { view, params } = parseRoute();
  main.ariaBusy = "true";
  updateTabs(params.get("word"));
  const loadingTimer = setTimeout(() => {
    if (!signal.aborted)
      loadingStatus.textContent = VIEWS.get(view)?.loadingMessage ?? "Reading the store…";
  }, LOADING_DELAY_MILLISECONDS);
  const page = await renderView(view, params, signal).catch((error) => {
    if (!(error instanceof ApiError || signal.aborted)) reportError(error);
    return renderError(error, loadRoute);
  });
  clearTimeout(loadingTimer);
  if (!signal.aborted) showPage(page);
}

async function renderView(view, params, signal) {
  if (!VIEWS.has(view))
    throw new ApiError({ message: `There is no view named “${view}”. Choose one above.` });
  const overview = await fetchJson("store", {}, signal);
  const names = overview.spaces.map(({ name }) => name);
  const space = params.get("space") ?? (names.includes("embedding") ? "embedding" : names[0]);
  updateSpaceSelect(names, space);
  const context = {
    params,
    space,
    store: overview,
    fetchJson: (route, values) => fetchJson(route, values, signal),
  };
  return VIEWS.get(view).renderView(context);
}

function showPage({ title, content, word, snippets, onMount }) {
  const { activeElement } = document;
  const hadFocus = main.contains(activeElement);
  const isNewPage = document.title !== `${title} · Lexistack`;
  document.title = `${title} · Lexistack`;
  setChildren(main, content, snippets && renderSnippetPanel(snippets));
  if (isNewPage) scrollTo(0, 0);
  onMount?.();
  updateTabs(word);
  if (hadFocus) {
    (document.getElementById(activeElement.id) ?? main.querySelector("h1")).focus({
      preventScroll: true,
    });
  }
  loadingStatus.textContent = "";
  main.dataset.address = location.hash;
  main.ariaBusy = "false";
}

addEventListener("hashchange", loadRoute);
loadRoute();
