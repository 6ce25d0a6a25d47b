// A deterministic radial layout. An expanded node moves outward to make space for its neighbors;
// all other nodes keep their positions.

const [GAP_X, GAP_Y] = [14, 12];
const MIN_RADIUS = 105;
// The largest fraction of a circle that the neighbors of a non-root node span.
const MAX_ARC_FRACTION = 0.72;

/**
 * Return a map from each word to its box {x, y, width, height}.
 * `measureNode` returns a word's size; `aspectRatio` is the canvas's width / height.
 */
export function computeLayout({ words: expandedNodes, links }, measureNode, aspectRatio) {
  const boxes = new Map();
  const positionNode = (word, origin, angle, radius) => {
    const size = measureNode(word);
    for (let step = 0; ; step++) {
      // Search outward, with a growing angular offset to either side.
      const angleOffset = ((step % 3) - 1) * Math.min(0.5, 0.012 * step);
      const distance = radius + 3 * step;
      const x = origin.x + aspectRatio * distance * Math.cos(angle + angleOffset);
      const box = { x, y: origin.y + distance * Math.sin(angle + angleOffset), angle, ...size };
      if (![...boxes.values()].some((other) => isOverlapping(box, other)))
        return boxes.set(word, box);
    }
  };
  for (const { word, relations } of expandedNodes) {
    const linkedWords = relations.flatMap(({ strongest }) =>
      sortByAdjacency(strongest.map((link) => link.word), links),
    );
    const newWords = [...new Set(linkedWords)].filter(
      (other) => !boxes.has(other) && other !== word,
    );
    const isFirst = !boxes.size;
    const radius = Math.max(MIN_RADIUS, Math.min(6.5 * newWords.length, isFirst ? 220 : 150));
    const oldPosition = boxes.get(word) ?? { x: 0, y: 0, angle: 0 };
    boxes.delete(word);
    positionNode(
      word,
      oldPosition,
      oldPosition.angle,
      isFirst ? 0 : Math.min(0.8 * radius, 12 * newWords.length),
    );
    const origin = boxes.get(word);
    const arc = 2 * Math.PI * (isFirst ? 1 : Math.min(MAX_ARC_FRACTION, newWords.length / 14));
    const start = isFirst ? -0.2 * Math.PI : origin.angle - arc / 2;
    newWords.forEach((other, index) => {
      positionNode(other, origin, start + (arc * (index + 0.5)) / newWords.length, radius);
    });
  }
  return boxes;
}

function isOverlapping(a, b) {
  return (
    Math.abs(a.x - b.x) < (a.width + b.width) / 2 + GAP_X &&
    Math.abs(a.y - b.y) < (a.height + b.height) / 2 + GAP_Y
  );
}

/** Order `words` depth-first along `links`, so that the words of one sense are adjacent. */
function sortByAdjacency(words, links) {
  const innerLinks = links.filter(({ start, end }) => words.includes(start) && words.includes(end));
  const order = new Set();
  const visitWord = (word) => {
    if (order.has(word)) return;
    order.add(word);
    for (const { start, end } of innerLinks) {
      if (start === word || end === word) visitWord(start === word ? end : start);
    }
  };
  words.forEach(visitWord);
  return [...order];
}
