// A small map for each plot that waits. There may be hundreds, so each is made when it comes into view.
import { newMap, placing, text } from "./map_base.js";

const settings = document.querySelector("[data-plot-maps]").dataset;
const words = JSON.parse(settings.words), tiles = JSON.parse(settings.tiles);

function draw(figure) {
  const { given, before, objections } = JSON.parse(figure.dataset.shapes);
  const coordsToLatLng = placing([given, before].map((geometry) => geometry?.coordinates ?? []));
  const shape = (geometry, className, label) => L.geoJSON(geometry, { coordsToLatLng, style: { className } }).bindTooltip(text(label), { sticky: true });
  const outlines = [given && shape(given, "given", words.given), before && shape(before, "before", words.before)].filter(Boolean);
  const { map, fit } = newMap(figure.firstElementChild, words, tiles, { dragging: !L.Browser.mobile }); // a finger must still scroll the list
  const bounds = L.featureGroup(outlines).getBounds();
  bounds.isValid() ? fit(bounds) : map.fitWorld();
  const opposed = objections.map(({ geometry, detail }) => shape(geometry, "opposed", detail));
  for (const layer of [...opposed, ...outlines]) layer.addTo(map);
  // Beside one that is a hundred times as wide, an outline is too small to find.
  for (const layer of outlines.filter((each) => each.getBounds().isValid())) {
    const area = layer.getBounds(), [from, to] = [area.getSouthWest(), area.getNorthEast()].map((corner) => map.project(corner));
    if (from.distanceTo(to) < 8) L.circleMarker(area.getCenter(), { radius: 8, className: layer.options.style.className }).bindTooltip(layer.getTooltip().getContent().cloneNode(true)).addTo(map);
  }
}

const watcher = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    watcher.unobserve(target);
    draw(target);
  }
}, { rootMargin: "400px" });
for (const figure of document.querySelectorAll("[data-shapes]")) {
  figure.hidden = false;
  watcher.observe(figure);
}
