// A word's links, as lists under the name of each relation.

import { formatInteger } from "../components.js";
import { h } from "../dom.js";
import { getLinkType, RELATION_LABELS } from "../relations.js";

export const renderSwatch = (type) => h(`span.swatch.${type}`, { "--side": `var(--${type})` });

/** `renderList` creates the element for one relation's words. */
export function renderRelationLists(relations, renderList) {
  return relations.map(({ relation, total, strongest }) => [
    h(
      "h3",
      renderSwatch(getLinkType(relation)),
      RELATION_LABELS[relation],
      total > strongest.length && h("small", `${strongest.length} of ${formatInteger(total)}`),
    ),
    h(
      "div",
      { "--side": `var(--${getLinkType(relation)})` },
      renderList(strongest.map(({ word }) => word)),
    ),
  ]);
}
