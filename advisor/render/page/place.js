// Keeps the chosen finding and the view in the address, so that a reload or a link shows the same.

const SAVE_AFTER_MS = 150; // Browsers limit how often the address may change.

function savedPlace() {
  const numbers = location.hash.match(/^#(\d+),(\d+),(-?\d+),(-?\d+)$/)?.slice(1).map(Number);
  return numbers && { finding: numbers[0] - 1, span: numbers[1] - 1, start: numbers[2], end: numbers[3] };
}

function keepPlace(chosen, view) {
  const { onChange } = view;
  let timer = null;
  const save = () => history.replaceState(null, "", `#${[chosen.finding + 1, chosen.span + 1, view.start, view.end].map(Math.round)}`);
  view.onChange = () => {
    onChange();
    clearTimeout(timer);
    timer = setTimeout(save, SAVE_AFTER_MS);
  };
}
