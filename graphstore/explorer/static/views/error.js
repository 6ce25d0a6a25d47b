// The error page that replaces a failed view, with recovery links.

import { renderButton, renderChips, renderHeading, renderHint } from "../components.js";
import { h } from "../dom.js";
import { buildRoute, parseRoute, updateRoute } from "../router.js";

export function renderError({ message, status, parameter, value, suggestions = [] }, retry) {
  const { view, params } = parseRoute();
  // The graph's `open` values are sent to the API as `word`, so the error names `word`.
  const name = params.getAll("open").includes(value) ? "open" : parameter;
  const getSuggestionHref = (suggestion) => {
    const values = params.getAll(name).map((item) => (item === value ? suggestion : item));
    return updateRoute({ [name]: values.length ? values : suggestion });
  };
  const title = value ? "Not found" : "This view cannot be shown";
  const actions = [
    view === "neighbors" &&
      name === "word" &&
      !params.has("guess") &&
      h("a", { href: updateRoute({ guess: true }) }, "Guess its neighbors from its spelling"),
    status < 500
      ? h("a", { href: name === "space" ? `#/${view}` : buildRoute(view) }, "Start again")
      : renderButton("Try again", retry),
  ];
  const content = h(
    "div.empty",
    { role: "alert" },
    renderHeading(title, message),
    name &&
      suggestions.length && [
        renderHint("Did you mean"), renderChips(suggestions, getSuggestionHref),
      ],
    h("p.actions", actions),
  );
  return { title, content, word: params.get("word") };
}
