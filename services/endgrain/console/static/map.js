// A map of plots, forest photos and stumps.
import { newMap, placing, text } from "./map_base.js";
import { drawOn } from "./plot_drawing.js";

const figure = document.querySelector("[data-places]"), corners = document.querySelector("[data-corners]");
const words = JSON.parse(figure.dataset.words), tiles = JSON.parse(figure.dataset.tiles);

function layerOf({ geometry, properties: { site, log, tags, stage, outside_plot: isOutside } }, coordsToLatLng) {
  const interactive = !corners; // or they would take the clicks that draw
  if (site) {
    const style = corners ? { color: "#5d665f", dashArray: "4 6", fill: false } : { color: "#1f6b45" };
    return L.geoJSON(geometry, { interactive, coordsToLatLng, style: { weight: 2, ...style } }).bindTooltip(text(site), { sticky: true })
      .on("click", () => location.assign(`/site?${new URLSearchParams({ name: site })}`));
  }
  const isStump = stage === "stump", side = isStump ? 26 : 14; // a stump's ring goes round its log's dot
  const icon = L.divIcon({ className: ["dot", isStump && "stump", isOutside && "outside"].filter(Boolean).join(" "), iconSize: [side, side] });
  // Hundreds of dots would be as many stops for the Tab key. The page's lists lead to the same logs.
  return L.marker(coordsToLatLng(geometry.coordinates), { icon, interactive, keyboard: false, zIndexOffset: isStump ? -100 : 0 })
    .bindTooltip(text(log, ...tags, isStump && words.stump, isOutside && words.outside_plot), { direction: "top" }).on("click", () => location.assign(`/logs/${log}`));
}

const places = await (await fetch(figure.dataset.places)).json();
if (places.features.length || "always" in figure.dataset) {
  figure.hidden = false;
  figure.closest("[data-map-card]")?.removeAttribute("hidden");
  figure.querySelector("[data-partial]").hidden = !places.is_partial;
  const { map, fit } = newMap(figure.firstElementChild, words, tiles, { scrollWheelZoom: Boolean(corners), doubleClickZoom: !corners });
  const place = placing(places.features.map(({ geometry }) => geometry.coordinates));
  const shown = L.featureGroup(places.features.map((feature) => layerOf(feature, place)));
  places.features.length ? fit(shown.getBounds()) : map.fitWorld();
  shown.addTo(map);
  // One photo from far away shrinks a plot to nothing.
  const plots = shown.getLayers().filter((layer) => layer.getBounds);
  Object.assign(figure.querySelector("button"), { hidden: !plots.length, onclick: () => fit(L.featureGroup(plots).getBounds()) });
  if (corners) drawOn(map, corners, words, fit);
}
