// Reads the events of the timeline from the keyboard, one at a time.

class EventReader {
  constructor(timeline) {
    this.timeline = timeline;
    this.place = null;
  }

  /** Goes `lanes` down and `events` on. It begins at the evidence or, if that is out of view, in the middle. */
  move(lanes, events) {
    const { timeline } = this;
    const { view, current } = timeline;
    const all = timeline.rows.flatMap((row) => row.lanes.filter((lane) => lane.starts.length).map((lane) => ({ row, lane })));
    if (!all.length) return;
    const from = all.findIndex(({ lane }) => lane === this.place?.lane);
    const goesOn = from >= 0 && timeline.cursor && timeline.cursor.start < view.end && timeline.cursor.end > view.start;
    const marked = all.findLastIndex(({ row }) => current && timeline.holds(row, current.span));
    const { row, lane } = all[clamp(goesOn ? from + lanes : marked, 0, all.length - 1)];
    const around = goesOn ? timeline.cursor : current && current.start >= view.start && current.end <= view.end ? current : view;
    const time = (around.start + around.end) / 2;
    const index = goesOn && !lanes ? clamp(this.place.index + events, 0, lane.starts.length - 1) : nearestEvent(lane, time);
    const [start, end] = [lane.starts[index], lane.ends[index]];
    this.place = { lane, rank: row.rank, time: start, index };
    timeline.cursor = { row, start, end };
    if (end <= view.start || start >= view.end) view.show(start - view.length / 2, start + view.length / 2);
    const { scroller, canvas } = timeline;
    scroller.scrollTop = clamp(scroller.scrollTop, row.top + row.height - scroller.clientHeight, row.top);
    timeline.redraw();
    const box = canvas.getBoundingClientRect();
    const clientX = box.left + box.width * clamp((start - view.start) / view.length, 0, 1);
    showTooltip({ clientX, clientY: box.top + row.top - scroller.scrollTop + row.height / 2 }, describePlace(this.place));
  }
}

function nearestEvent(lane, time) {
  const next = Math.min(firstIndex(lane.starts.length, (at) => lane.starts[at] > time), lane.starts.length - 1);
  return next && time - lane.ends[next - 1] < lane.starts[next] - time ? next - 1 : next;
}
