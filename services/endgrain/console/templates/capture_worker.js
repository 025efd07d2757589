// Keeps the capture app on the phone. A new version is stored whole, and takes over once the app has been closed.
const CACHE = "capture-{{ version }}", FILES = {{ files|tojson }};

addEventListener("install", (event) => event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(FILES))));

addEventListener("activate", (event) => event.waitUntil((async () => {
  for (const name of await caches.keys()) if (name !== CACHE) await caches.delete(name);
  await clients.claim();
})()));

addEventListener("fetch", (event) => {
  const path = new URL(event.request.url).pathname;
  if (FILES.includes(path)) event.respondWith(caches.match(path, { cacheName: CACHE }).then((kept) => kept ?? fetch(event.request)));
});
