// What the phone keeps through reloads and restarts: its credential, what the server told it, and the photos.
import { openDB } from "/static/libraries/idb/index.js";

const MOST_SENT = 30;
const database = await openDB("endgrain-capture", 1, {
  upgrade(created) {
    created.createObjectStore("memory");
    created.createObjectStore("photos", { keyPath: "number", autoIncrement: true });
    created.createObjectStore("files");
  },
});

export const changes = new EventTarget();
export const recall = (name) => database.get("memory", name);
export const allPhotos = () => database.getAll("photos");
export const fileOf = async (photo) => new Blob([await database.get("files", photo.number)], { type: photo.type });

// It returns once the change would survive a flat battery.
async function change(work) {
  const transaction = database.transaction(["memory", "photos", "files"], "readwrite", { durability: "strict" });
  const stores = Object.fromEntries([...transaction.objectStoreNames].map((name) => [name, transaction.objectStore(name)]));
  const [result] = await Promise.all([work(stores), transaction.done]);
  changes.dispatchEvent(new Event("change"));
  return result;
}

export const remember = (name, value) => change(({ memory }) => memory.put(value, name));

// A photo is `held` while its taker decides, then `waiting`, and at last `sent` or `refused`.
export async function addPhoto(file, details) {
  const bytes = await file.arrayBuffer(), digest = new Uint8Array(await crypto.subtle.digest("SHA-256", bytes));
  const sha256 = [...digest].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  const photo = { ...details, key: crypto.randomUUID(), sha256, type: file.type, state: "held" };
  return change(async ({ photos, files }) => {
    const number = await photos.add(photo);
    await files.put(bytes, number);
    return { ...photo, number };
  });
}

export const updatePhotos = (some, values) => change(async ({ photos }) => {
  for (const { number } of some) {
    const stored = await photos.get(number);
    if (stored) await photos.put({ ...stored, ...values });
  }
});

export const discardPhoto = ({ number }) => change(({ photos, files }) => Promise.all([photos.delete(number), files.delete(number)]));

// Only for a photo that the server has stored.
export const markSent = (photo, result) => change(async ({ photos, files }) => {
  await Promise.all([photos.put({ ...photo, state: "sent", result }), files.delete(photo.number)]);
  const sent = (await photos.getAll()).filter((each) => each.state === "sent");
  for (const old of sent.slice(0, -MOST_SENT)) await photos.delete(old.number);
});
