// Sends the waiting photos whenever there is signal: every hash first, and then the files, oldest first.
import { Refused, ask, refreshSetup } from "./server.js";
import { allPhotos, fileOf, markSent, recall, updatePhotos } from "./store.js";

const PAUSE_MS = 3000, REFRESH_EVERY_MS = 10 * 60_000, AT_ONCE = 100;

export const link = Object.assign(new EventTarget(), { isUp: true, sending: null, share: 0 });
let refreshedAt = -Infinity, wake = () => {};

function report(values) {
  Object.assign(link, values).dispatchEvent(new Event("change"));
}

async function photosThatAre(state) {
  const organisation = (await recall("setup"))?.organisation;
  return (await allPhotos()).filter((photo) => photo.state === state && photo.organisation === organisation);
}

async function announce() {
  const silent = (await photosThatAre("waiting")).filter((photo) => photo.claims.stage === "forest" && !photo.isAnnounced);
  while (silent.length) {
    const some = silent.splice(0, AT_ONCE);
    await ask("POST", "hashes", { hashes: some.map((photo) => photo.sha256) });
    await updatePhotos(some, { isAnnounced: true });
  }
}

async function askAbout(photos) {
  if (!photos.length) return 0;
  const results = await ask("POST", "results", { keys: photos.map((photo) => photo.key) });
  for (const result of results) await settle(photos.find((photo) => photo.key === result.key), result);
  return results.length;
}

async function settle(photo, result) {
  if (result.sha256 !== photo.sha256 && photo.state !== "sent") return updatePhotos([photo], { state: "refused", refusal: result.reason });
  if (JSON.stringify(result) !== JSON.stringify(photo.result)) await markSent(photo, result);
}

async function upload(photo) {
  // Its last try may have arrived though the answer did not, and asking costs far less than sending.
  if (photo.wasTried && await askAbout([photo])) return;
  await updatePhotos([photo], { wasTried: true });
  const form = new FormData();
  for (const [name, value] of Object.entries({ key: photo.key, sha256: photo.sha256, ...photo.claims })) {
    if (value !== null && value !== "") form.append(name, value);
  }
  form.append("file", await fileOf(photo), photo.name);
  report({ sending: photo.number, share: 0 });
  try {
    await settle(photo, await ask("POST", "photos", form, (share) => report({ share })));
  } catch (error) {
    if (error instanceof Refused) return await updatePhotos([photo], { state: "refused", refusal: error.message });
    if (error.cause === 500) await updatePhotos([photo], { failedAt: Date.now() });
    throw error;
  } finally {
    report({ sending: null });
  }
}

async function sendAll() {
  if (!await recall("secret")) return;
  while (true) {
    await announce();
    // One that the server fails on goes last, or it would hold up all the others.
    const [next] = (await photosThatAre("waiting")).sort((one, other) => (one.failedAt ?? 0) - (other.failedAt ?? 0));
    if (!next) break;
    await upload(next);
    report({ isUp: true });
  }
  await askAbout((await photosThatAre("sent")).filter((photo) => photo.result.status === "pending"));
  if (performance.now() - refreshedAt > REFRESH_EVERY_MS || !link.isUp) {
    await refreshSetup();
    await askAbout((await photosThatAre("sent")).filter((photo) => photo.claims.stage === "stump")); // its log may have come since
    refreshedAt = performance.now();
  }
  report({ isUp: true });
}

// A new photo's hash does not wait behind a slow upload.
export function sendSoon() {
  if (link.sending !== null) announce().catch(() => {}); // the next round tries it again
  wake();
}

export async function keepSending() {
  addEventListener("online", () => wake());
  while (true) {
    await navigator.locks.request("sending", sendAll).catch(() => report({ isUp: false }));
    await new Promise((resume) => setTimeout(wake = resume, PAUSE_MS));
  }
}
