// Requests to endgrain. One that fails for a reason which may pass throws `Unreachable`.
import { say } from "./screen.js";
import { recall, remember } from "./store.js";

const SILENCE_MS = 45_000, THINKING_MS = 150_000; // the server itself waits two minutes for a worker

export class Unreachable extends Error {}
export class SignedOut extends Error {}
export class Refused extends Error {}

export async function ask(method, path, body, onProgress = () => {}) {
  const secret = await recall("secret"), request = await exchange(method, `/api/capture/${path}`, secret, body, onProgress);
  if (request.status === 401 && request.response?.detail) {
    if (secret === await recall("secret")) await signOut();
    throw new SignedOut();
  }
  return answerOf(request);
}

export async function enrol(code) {
  const request = await exchange("POST", "/capture/enrol", null, { code }, () => {});
  const { secret, setup } = answerOf(request);
  await remember("secret", secret);
  await remember("setup", setup);
}

export const refreshSetup = async () => remember("setup", await ask("GET", "setup"));

// The photos stay, and go when the phone is signed in to their organisation again.
async function signOut() {
  await remember("secret", null);
  await remember("setup", null);
}

// A page from a hotspot or a proxy is not endgrain's answer, whatever its status.
function answerOf({ status, response }) {
  if (status >= 200 && status < 300 && response) return response;
  if (status === 413) throw new Refused(say("too_large"));
  if (status < 400 || status >= 500 || status === 408 || status === 429 || !response?.detail) throw new Unreachable("", { cause: status });
  throw new Refused(Array.isArray(response.detail) ? response.detail.map((each) => `${each.loc.at(-1)}: ${each.msg}`).join(" ") : response.detail);
}

// Not `fetch`, which does not tell how much has been sent.
function exchange(method, path, secret, body, onProgress) {
  return new Promise((resolve) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" }), isForm = body instanceof FormData;
    let timer;
    const allow = (time) => {
      clearTimeout(timer);
      timer = setTimeout(() => request.abort(), time);
    };
    request.upload.onprogress = ({ loaded, total }) => {
      allow(isForm && loaded === total ? THINKING_MS : SILENCE_MS);
      onProgress(loaded / total);
    };
    request.onprogress = () => allow(SILENCE_MS);
    request.onloadend = () => {
      clearTimeout(timer);
      resolve(request);
    };
    request.open(method, path);
    if (secret) request.setRequestHeader("Authorization", `Bearer ${secret}`);
    if (body && !isForm) request.setRequestHeader("Content-Type", "application/json");
    allow(SILENCE_MS);
    request.send(body && !isForm ? JSON.stringify(body) : body);
  });
}
