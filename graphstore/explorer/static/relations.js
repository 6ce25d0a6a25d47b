// Display labels for link types and relations.

export const TYPE_LABELS = {
  CO_OCCURS: "Seen beside",
  INFERRED: "Inferred",
  SYNONYM: "Synonyms",
  RELATED: "Related",
  BROADER: "Broader",
  ANTONYM: "Antonyms",
};

export const RELATION_LABELS = { ...TYPE_LABELS, NARROWER: "Narrower" };

export const getLinkType = (relation) => (relation === "NARROWER" ? "BROADER" : relation);
