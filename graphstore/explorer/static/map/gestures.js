// Drag, pinch, wheel and click handling. Positions are in pixels from the element's center.

const CLICK_TOLERANCE = 5;

export function addGestureListeners(element, { panBy, zoomBy, onHover, onClick }) {
  const pointers = new Map();
  let dragDistance = 0;
  const getPosition = ({ offsetX, offsetY }) => ({
    x: offsetX - element.clientWidth / 2,
    y: offsetY - element.clientHeight / 2,
  });
  const getDistance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

  element.addEventListener("pointerdown", (event) => {
    element.setPointerCapture(event.pointerId);
    if (!pointers.size) dragDistance = 0;
    pointers.set(event.pointerId, getPosition(event));
  });
  element.addEventListener("pointermove", (event) => {
    const [previous, current] = [pointers.get(event.pointerId), getPosition(event)];
    if (!previous) return onHover(current);
    const other = [...pointers.values()].find((pointer) => pointer !== previous);
    pointers.set(event.pointerId, current);
    dragDistance += getDistance(previous, current);
    if (other) zoomBy(getDistance(current, other) / (getDistance(previous, other) || 1), other);
    else panBy(current.x - previous.x, current.y - previous.y);
  });
  element.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && dragDistance < CLICK_TOLERANCE)
      onClick(getPosition(event));
  });
  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  element.addEventListener("pointerleave", () => onHover(null));
  element.addEventListener("wheel", (event) => {
    event.preventDefault();
    // Browsers report a touchpad pinch as wheel events with `ctrlKey` and a small `deltaY`.
    zoomBy(Math.exp(-event.deltaY * (event.ctrlKey ? 0.01 : 0.002)), getPosition(event));
  });
}
