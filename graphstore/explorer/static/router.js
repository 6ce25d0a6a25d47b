// The URL fragment holds a view's whole state, as in #/neighbors?word=disk&space=news.

/** Build a query string. A value may be an array; empty values are omitted. */
export function buildQuery(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter((item) => item != null && item !== "")
      .map((item) => [name, item]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

export function parseRoute() {
  const [, view, search] = location.hash.match(/^#?\/?([^?]*)(.*)$/);
  return { view: view || "store", params: new URLSearchParams(search) };
}

/** Build the route of `view` in the current space. */
export function buildRoute(view, values = {}) {
  return `#/${view}${buildQuery({ ...values, space: parseRoute().params.get("space") })}`;
}

/** Return the current route with `values` overriding its parameters. */
export function updateRoute(values) {
  const { view, params } = parseRoute();
  const currentValues = Object.fromEntries(
    [...params.keys()].map((name) => [name, params.getAll(name)]),
  );
  return `#/${view}${buildQuery({ ...currentValues, ...values })}`;
}

export function navigateTo(route) {
  location.hash = route;
}
