// Keyboard shortcuts shared by the graph and the map.

const ARROW_DIRECTIONS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** Create a keydown listener. `onArrow` receives (dx, dy); `onEnter` is optional. */
export function createKeyHandler({ onArrow, onEnter, zoomBy, fitView }) {
  const [zoomIn, zoomOut] = [() => zoomBy(1.25), () => zoomBy(0.8)];
  const actions = {
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    0: fitView,
    Enter: onEnter,
    " ": onEnter,
  };
  return (event) => {
    const action = ARROW_DIRECTIONS[event.key]
      ? () => onArrow(...ARROW_DIRECTIONS[event.key])
      : actions[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
}
