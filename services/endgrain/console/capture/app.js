// The capture app: signs the phone in, and then shows the screen for its role.
import { closeCamera, openCamera, scan, takePhoto } from "./camera.js";
import { prepareChecker } from "./checking.js";
import { inspect } from "./inspecting.js";
import { showOutbox } from "./outbox.js";
import { readiness, record, setTag, startRecording } from "./recording.js";
import { part, say, setText, tell } from "./screen.js";
import { keepSending, sendSoon } from "./sending.js";
import { Refused, enrol } from "./server.js";
import { allPhotos, changes, recall, remember, updatePhotos } from "./store.js";

const codeIn = (address) => address.match(/#code=([\w-]+)$/)?.[1];
const cameraFailed = () => tell("bad", say("no_camera"), say("allow_camera"));
let setup, shownSetup, code, isBusy = false, scanning = null;

// Only a buyer's inspector has two, and chooses between them.
const screensFor = ({ stages }) => stages.includes("stump") ? ["inspect", "stump"] : [stages.length ? "record" : "inspect"];
const isRecording = () => ["record", "stump"].includes(document.body.dataset.screen);

async function showScreen() {
  const [stored, task] = await Promise.all([recall("setup"), recall("task")]);
  setup = stored;
  const screens = code || !setup ? ["enrol"] : screensFor(setup), screen = screens.includes(task) ? task : screens[0];
  if (JSON.stringify([screen, code, setup]) === shownSetup) return;
  shownSetup = JSON.stringify([screen, code, setup]);
  const isNew = screen !== document.body.dataset.screen;
  document.body.dataset.screen = screen;
  setText("who", setup?.who ?? "");
  part("enrol").hidden = !code;
  part("tasks").hidden = screens.length === 1;
  for (const choice of part("tasks").elements) choice.checked = choice.value === screen;
  if (isRecording()) await startRecording(setup);
  if (screen === "enrol") tell("plain", say("not_signed_in"), say(code ? "code_ready" : "ask_for_code"), code && setup && say("replaces", setup));
  else if (isNew) showReady();
  if (isNew && isRecording()) navigator.storage.persist(); // or a browser that is short of room may delete waiting photos
  if (isNew) showViewfinder();
}

function showReady() {
  part("ends").replaceChildren();
  part("again").hidden = part("taken").hidden = true;
  tell("plain", readiness());
}

function showViewfinder() {
  part("taken").hidden = true;
  if (document.hidden || document.body.dataset.screen === "enrol") closeCamera();
  else openCamera().catch(cameraFailed);
}

// A second press stops it.
async function scanWith(button, isWanted = () => true) {
  if (scanning) return scanning.abort();
  scanning = new AbortController();
  part("taken").hidden = true;
  button.setAttribute("aria-pressed", true);
  tell("plain", say("scanning"));
  const text = await scan(scanning.signal, isWanted).catch(cameraFailed);
  if (scanning.signal.aborted) tell("plain", say("not_scanned"));
  scanning = null;
  button.setAttribute("aria-pressed", false);
  return text;
}

async function shoot() {
  if (isBusy) return;
  if (!part("taken").hidden) return showReady(); // the viewfinder comes back first
  isBusy = part("tasks").disabled = true;
  scanning?.abort();
  part("shutter").setAttribute("aria-disabled", true);
  tell("plain", say("hold_still"));
  try {
    const file = await takePhoto().catch(cameraFailed);
    if (file) await (isRecording() ? record : inspect)(file);
  } finally {
    isBusy = part("tasks").disabled = false;
    part("shutter").removeAttribute("aria-disabled");
  }
}

function takeCode() {
  code = codeIn(location.href);
  return showScreen();
}

part("shutter").onclick = shoot;
part("tasks").onchange = ({ target }) => remember("task", target.value);
part("scan-tag").onclick = async () => {
  const text = await scanWith(part("scan-tag"), (seen) => !codeIn(seen)); // a sign-in code is a secret
  if (text) await setTag(text).then(() => tell("plain", say("tag_read"), text));
};
part("scan-code").onclick = async () => {
  const text = await scanWith(part("scan-code"));
  closeCamera();
  if (!text) return;
  code = codeIn(text);
  code ? await showScreen() : tell("bad", say("not_a_code"), say("ask_for_code"));
};
// By a press, because a scanner's preview of the link must not use the code up.
part("enrol").onclick = async () => {
  let isSpent = false;
  try {
    await enrol(code);
  } catch (error) {
    if (!(error instanceof Refused)) return tell("wait", say("not_signed_in"), say("enrol_needs_signal"));
    isSpent = true;
  }
  history.replaceState(null, "", location.pathname);
  await takeCode();
  if (isSpent) tell("bad", say("spent_code"), say("ask_for_code"));
  sendSoon();
};

if (!isSecureContext) {
  tell("bad", say("needs_https"));
} else {
  // Nobody is deciding about these any more, and keeping a bad photo costs less than losing a good one.
  await updatePhotos((await allPhotos()).filter((photo) => photo.state === "held"), { state: "waiting" });
  changes.addEventListener("change", showScreen);
  addEventListener("hashchange", takeCode);
  document.addEventListener("visibilitychange", () => isBusy || showViewfinder());
  await Promise.all([takeCode(), showOutbox()]);
  keepSending();
  navigator.serviceWorker.register("/capture/worker.js").catch(() => {}); // the page goes on saying that it needs signal
  await navigator.serviceWorker.ready;
  setText("offline", say("works_offline"));
  if (setup?.stages.length) prepareChecker().catch(() => {}); // each check tries again
}
