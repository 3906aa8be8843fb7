// On paper nothing can be unfolded or scrolled, so all is opened for the printout and put back after it.

function attachPrinting(repaint) {
  const folded = [];
  addEventListener("beforeprint", () => {
    document.documentElement.classList.add("printing");
    for (const part of document.querySelectorAll("details:not([open])")) {
      folded.push(part);
      part.open = true;
    }
    repaint();
  });
  addEventListener("afterprint", () => {
    document.documentElement.classList.remove("printing");
    for (const part of folded.splice(0)) part.open = false;
    repaint();
  });
}
