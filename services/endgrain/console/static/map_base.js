// What every map has. It needs no tiles.
const CLOSEST_FIT = 17, CLOSEST_TILES = 19;

// Leaflet would read a string as markup.
export const text = (...parts) => Object.assign(document.createElement("span"), { textContent: parts.filter(Boolean).join(" · ") });

// Makes a Leaflet position of a longitude and a latitude. If these coordinates lie on both sides of the 180th
// meridian, its longitudes run on past 180, or the map would draw them at opposite ends of the world.
export function placing(coordinates) {
  const longitudes = coordinates.flat(Infinity).filter((_, place) => place % 2 === 0), onward = (lng) => lng < 0 ? lng + 360 : lng;
  const width = (all) => all.reduce((a, b) => Math.max(a, b), -Infinity) - all.reduce((a, b) => Math.min(a, b), Infinity);
  const crosses = width(longitudes) > 180 && width(longitudes.map(onward)) < 180;
  return ([lng, lat]) => L.latLng(lat, crosses ? onward(lng) : lng);
}

export function newMap(element, words, tiles, options = {}) {
  const map = L.map(element, { zoomControl: false, attributionControl: false, maxZoom: 21, zoomSnap: 0.25, scrollWheelZoom: false, ...options });
  L.control.zoom({ zoomInTitle: words.zoom_in, zoomOutTitle: words.zoom_out }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  // Tile servers ask who uses them. They learn this site's address, and not the page's.
  if (tiles.url) L.tileLayer(tiles.url, { maxZoom: 21, maxNativeZoom: CLOSEST_TILES, referrerPolicy: "origin" }).addTo(map);
  if (tiles.credit) L.control.attribution({ prefix: text(tiles.credit).innerHTML }).addTo(map);
  return { map, fit: (bounds) => map.fitBounds(bounds, { padding: [30, 30], maxZoom: CLOSEST_FIT, animate: false }) };
}
