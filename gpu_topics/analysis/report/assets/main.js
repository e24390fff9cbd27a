// Draws every part of the page from the view.

function drawPage() {
  drawControls();
  drawDetails();
  drawTable();
  drawLegend();
  drawMap();
}

addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && view.node && target !== byId("search")) closeDetails();
});
darkScheme.onchange = drawMapSoon;

drawHeader();
drawFindings();
drawPage();
new ResizeObserver(drawMapSoon).observe(canvas);
document.body.ariaBusy = "false";
