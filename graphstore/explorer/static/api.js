// The client for the explorer's JSON API.

import { buildQuery } from "./router.js";

/** An API error. It may have `status`, `parameter`, `value` and `suggestions`. */
export class ApiError extends Error {
  constructor({ message, ...details }) {
    super(message);
    Object.assign(this, details);
  }
}

export async function fetchJson(route, values = {}, signal = undefined) {
  const response = await fetch(`api/${route}${buildQuery(values)}`, { signal }).catch(() => {
    throw new ApiError({ message: "The explorer does not answer. Is it still running?" });
  });
  const body = await response.json();
  if (!response.ok) throw new ApiError({ ...body.error, status: response.status });
  return body;
}
