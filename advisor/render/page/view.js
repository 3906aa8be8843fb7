// The stretch of time in view, and the gestures that move it.

const NARROWEST_VIEW_NS = 200;
const NARROWEST_PINCH = 0.05;
const ZOOM_PER_WHEEL_PIXEL = 0.004;

class View {
  constructor(first, last, onChange) {
    Object.assign(this, { first, last, start: first, end: last, onChange });
  }

  get length() {
    return this.end - this.start;
  }

  show(start, end) {
    const length = Math.min(Math.max(end - start, NARROWEST_VIEW_NS), this.last - this.first);
    this.start = clamp((start + end - length) / 2, this.first, this.last - length);
    this.end = this.start + length;
    this.onChange();
  }

  /** Shows a span with `margin` of its length on each side. */
  frame(start, end, margin) {
    this.show(start - margin * (end - start), end + margin * (end - start));
  }

  pan(share) {
    this.show(this.start + share * this.length, this.end + share * this.length);
  }

  /** The time at `anchor`, a share of the width, stays where it is. */
  zoom(factor, anchor = 0.5) {
    const length = Math.max(this.length * factor, NARROWEST_VIEW_NS);
    const start = this.start + anchor * (this.length - length);
    this.show(start, start + length);
  }
}

function shareAcross(canvas, event) {
  const box = canvas.getBoundingClientRect();
  return (event.clientX - box.left) / box.width;
}

/** Calls `move` with where the pointers are and were, as shares of the width. */
function onDrag(canvas, move) {
  const held = new Map();
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    held.set(event.pointerId, shareAcross(canvas, event));
    move([...held.values()], [...held.values()]);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!held.has(event.pointerId)) return;
    const before = [...held.values()];
    held.set(event.pointerId, shareAcross(canvas, event));
    move([...held.values()], before);
  });
  for (const type of ["pointerup", "pointercancel"]) canvas.addEventListener(type, (event) => held.delete(event.pointerId));
}

function attachGestures(view, lanes, map) {
  const centre = ([first, second = first]) => (first + second) / 2;
  const spread = ([first, second = first]) => Math.max(Math.abs(first - second), NARROWEST_PINCH);
  onDrag(lanes, (now, before) => {
    view.zoom(spread(before) / spread(now), centre(before));
    view.pan(centre(before) - centre(now));
  });
  onDrag(map, ([at]) => {
    const middle = view.first + at * (view.last - view.first);
    view.show(middle - view.length / 2, middle + view.length / 2);
  });
  // The plain wheel is left to scroll. A pinch on a touchpad arrives as Ctrl+wheel.
  const onWheel = (event) => {
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (event.ctrlKey || event.metaKey) view.zoom(Math.exp(event.deltaY * ZOOM_PER_WHEEL_PIXEL), shareAcross(lanes, event));
    else if (sideways) view.pan((event.deltaX || event.deltaY) / lanes.clientWidth);
    else return;
    event.preventDefault();
  };
  lanes.addEventListener("wheel", onWheel, { passive: false });
}
