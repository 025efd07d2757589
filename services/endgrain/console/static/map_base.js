// What every map has. It needs no tiles.
const CLOSEST_FIT = 17, CLOSEST_TILES = 19;

// Leaflet would read a string as markup.
export const text = (...parts) => Object.assign(document.createElement("span"), { textContent: parts.filter(Boolean).join(" · ") });

export function newMap(element, words, tiles, options = {}) {
  const map = L.map(element, { zoomControl: false, attributionControl: false, maxZoom: 21, zoomSnap: 0.25, scrollWheelZoom: false, ...options });
  L.control.zoom({ zoomInTitle: words.zoom_in, zoomOutTitle: words.zoom_out }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  // Tile servers ask who uses them. They learn this site's address, and not the page's.
  if (tiles.url) L.tileLayer(tiles.url, { maxZoom: 21, maxNativeZoom: CLOSEST_TILES, referrerPolicy: "origin" }).addTo(map);
  if (tiles.credit) L.control.attribution({ prefix: text(tiles.credit).innerHTML }).addTo(map);
  return { map, fit: (bounds) => map.fitBounds(bounds, { padding: [30, 30], maxZoom: CLOSEST_FIT, animate: false }) };
}
