// A map of plots and forest photos. It needs no tiles.
import { drawOn } from "./plot_drawing.js";

const CLOSEST_FIT = 17, CLOSEST_TILES = 19;
const figure = document.querySelector("[data-places]"), corners = document.querySelector("[data-corners]");
const words = JSON.parse(figure.dataset.words), tiles = JSON.parse(figure.dataset.tiles);
// Leaflet would read a string as markup.
const text = (...parts) => Object.assign(document.createElement("span"), { textContent: parts.filter(Boolean).join(" · ") });

function layerOf({ geometry, properties: { site, log, tags, outside_plot: isOutside } }) {
  const interactive = !corners; // or they would take the clicks that draw
  if (site) {
    const style = corners ? { color: "#5d665f", dashArray: "4 6", fill: false } : { color: "#1f6b45" };
    return L.geoJSON(geometry, { interactive, style: { weight: 2, ...style } }).bindTooltip(text(site), { sticky: true })
      .on("click", () => location.assign(`/site?${new URLSearchParams({ name: site })}`));
  }
  const icon = L.divIcon({ className: isOutside ? "dot outside" : "dot", iconSize: [14, 14] });
  // Hundreds of dots would be as many stops for the Tab key. The page's lists lead to the same logs.
  return L.marker(geometry.coordinates.toReversed(), { icon, interactive, keyboard: false })
    .bindTooltip(text(log, ...tags, isOutside && words.outside_plot), { direction: "top" }).on("click", () => location.assign(`/logs/${log}`));
}

const places = await (await fetch(figure.dataset.places)).json();
if (places.features.length || "always" in figure.dataset) {
  figure.hidden = false;
  figure.closest("[data-map-card]")?.removeAttribute("hidden");
  figure.querySelector("[data-partial]").hidden = !places.is_partial;
  const map = L.map(figure.firstElementChild, {
    zoomControl: false, attributionControl: false, maxZoom: 21, zoomSnap: 0.25, scrollWheelZoom: Boolean(corners), doubleClickZoom: !corners,
  });
  L.control.zoom({ zoomInTitle: words.zoom_in, zoomOutTitle: words.zoom_out }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  // Tile servers ask who uses them. They learn this site's address, and not the page's.
  if (tiles.url) L.tileLayer(tiles.url, { maxZoom: 21, maxNativeZoom: CLOSEST_TILES, referrerPolicy: "origin" }).addTo(map);
  if (tiles.credit) L.control.attribution({ prefix: text(tiles.credit).innerHTML }).addTo(map);
  const fit = (bounds) => map.fitBounds(bounds, { padding: [30, 30], maxZoom: CLOSEST_FIT, animate: false });
  const shown = L.featureGroup(places.features.map(layerOf));
  places.features.length ? fit(shown.getBounds()) : map.fitWorld();
  shown.addTo(map);
  // One photo from far away shrinks a plot to nothing.
  const plots = shown.getLayers().filter((layer) => layer.getBounds);
  Object.assign(figure.querySelector("button"), { hidden: !plots.length, onclick: () => fit(L.featureGroup(plots).getBounds()) });
  if (corners) drawOn(map, corners, words, fit);
}
