// Forms are sent from here, so that a refusal stands beside its field and nothing that was typed is lost.
import { showAnswer } from "./content.js";
import { followJob } from "./jobs.js";
import { SCRIPTED, parsed, renewKey, signIn, words } from "./session.js";

let problemsShown = 0;

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  const question = submitter?.dataset.confirm ?? form.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return event.preventDefault();
  if (!form.matches("[data-scripted], [role=search]")) return;
  event.preventDefault();
  clearProblems(form);
  form.ariaBusy = "true";
  followJob((label) => showJob(form, label), () => form.ariaBusy);
  const problems = await submit(form, submitter).catch(() => [{ text: words.lost }]);
  form.ariaBusy = null;
  for (const label of form.querySelectorAll(".sending, .working")) label.remove();
  showProblems(form, problems);
});

addEventListener("beforeunload", (event) => document.querySelector(".sending") && event.preventDefault());

/** Resolves to the problems, if there are any. */
async function submit(form, submitter) {
  const isSearch = !form.elements.form_key;
  if (!isSearch && !(await renewKey(form))) return [{ text: words.signed_out }];
  const data = new FormData(form, submitter);
  const url = new URL(submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.pathname, location);
  if (isSearch) url.search = new URLSearchParams([...data].filter(([, value]) => value));
  const answer = await send(form, url, isSearch ? null : form.enctype.startsWith("multipart") ? data : new URLSearchParams(data));
  form.querySelector(".sending")?.remove();
  if (answer.status === 401) return (await signIn()) ? submit(form, submitter) : [{ text: words.signed_out }];
  if (answer.getResponseHeader("Content-Type")?.includes("json")) {
    const { go, problems = [] } = JSON.parse(answer.response);
    if (go) location.assign(go);
    return problems;
  }
  if (!parsed(answer.response).querySelector("main")) return [{ text: answer.status === 413 ? words.too_large : words.fault }];
  showAnswer(answer.response, isSearch ? url : undefined);
  return [];
}

// Not with fetch, which tells nothing of an upload's progress.
function send(form, url, body) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(body ? "POST" : "GET", url);
    for (const header of Object.entries(SCRIPTED)) request.setRequestHeader(...header);
    if (body instanceof FormData) showProgress(form, request.upload);
    request.onload = () => resolve(request);
    request.onerror = request.onabort = reject;
    request.send(body);
  });
}

function showProgress(form, upload) {
  const label = Object.assign(document.createElement("label"), { className: "sending wide" });
  const [text, bar] = [new Text(words.sending.replace("{percent}", 0)), document.createElement("progress")];
  label.append(text, bar);
  form.append(label);
  upload.onprogress = ({ loaded, total }) => {
    bar.value = loaded / total;
    text.data = words.sending.replace("{percent}", Math.floor(100 * bar.value));
  };
  upload.onload = () => {
    bar.removeAttribute("value");
    text.data = words.sent;
  };
}

/** Not while the form's own files are still on their way, since the job would be another's. */
function showJob(form, label) {
  if (form.querySelector(".sending progress[value]")) return;
  form.querySelector(".sending")?.remove();
  form.append(label);
}

function clearProblems(form) {
  for (const note of form.querySelectorAll(".problem")) note.remove();
  for (const field of form.querySelectorAll("[aria-invalid]")) {
    field.ariaInvalid = null;
    field.removeAttribute("aria-describedby");
  }
}

function showProblems(form, problems) {
  for (const { text, fields = [] } of problems) {
    const field = fieldOf(form, fields, text);
    if (field?.ariaInvalid) continue;
    const note = Object.assign(document.createElement("span"), { id: `problem-${++problemsShown}`, textContent: text, role: "alert" });
    note.className = field ? "problem" : "problem note bad wide";
    (field?.labels[0] ?? form).append(note);
    field?.setAttribute("aria-invalid", "true");
    field?.setAttribute("aria-describedby", note.id);
  }
  form.querySelector("[aria-invalid]")?.focus();
  form.querySelector(".problem")?.scrollIntoView({ block: "nearest" });
}

/** A refusal that names no field belongs to the one whose value it quotes, if only one's. */
function fieldOf(form, names, text) {
  const shown = [...form.elements].filter((each) => each.matches("input, select, textarea") && each.labels?.length);
  if (names.length) return names.toReversed().map((name) => shown.find((each) => each.name === name)).find(Boolean);
  const isQuoted = ({ type, name, value }) => type === "text" && name !== "why" && value.trim().length > 1 && text.includes(value.trim());
  const quoted = shown.filter(isQuoted);
  return quoted.length === 1 ? quoted[0] : undefined;
}
