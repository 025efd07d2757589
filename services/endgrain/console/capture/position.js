// Where the phone is, and which plots lie there.
const RENEW_MS = 20_000, STALE_MS = 60_000; // an older fix may be from where its bearer has walked on
let fix, fixedAt, watch, listener;

export function currentFix() {
  return fix && Date.now() - fixedAt < STALE_MS ? fix : null;
}

export function watchPosition(onChange) {
  if (listener) return;
  listener = onChange;
  const renew = () => { // a watch is silent while the phone lies still, and also when it has lost the sky
    if (document.hidden || (fix && Date.now() - fixedAt < RENEW_MS)) return;
    navigator.geolocation.clearWatch(watch);
    watch = navigator.geolocation.watchPosition(({ coords: { latitude, longitude, accuracy } }) => {
      [fix, fixedAt] = [{ latitude, longitude, accuracy_m: accuracy }, Date.now()];
      listener();
    }, listener, { enableHighAccuracy: true, maximumAge: 0 });
    listener();
  };
  setInterval(renew, RENEW_MS);
  document.addEventListener("visibilitychange", renew);
  renew();
}

// A site's `polygons` each hold rings of longitudes and latitudes.
export function isWithin(site, { longitude, latitude }) {
  const crossings = (ring) => ring.slice(1).filter(([x, y], place) => {
    const [u, v] = ring[place];
    return (y > latitude) !== (v > latitude) && longitude < x + (latitude - y) / (v - y) * (u - x);
  }).length;
  return site.polygons.some((rings) => rings.reduce((sum, ring) => sum + crossings(ring), 0) % 2);
}
