// Signing in again without leaving the page, so that what was typed or chosen stays.
export const SCRIPTED = { "Endgrain-Script": "1" };
export const words = JSON.parse(document.querySelector("#signing-in").dataset.words);
export const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

const LOOK_EVERY_MS = 1000;
let asking;

/** Resolves to whether the person has signed in. */
export function signIn() {
  return (asking ??= new Promise((resolve) => {
    const dialog = document.querySelector("#signing-in").content.firstElementChild.cloneNode(true);
    dialog.querySelector("form").addEventListener("submit", async (event) => {
      if (event.submitter?.formMethod === "dialog") return;
      event.preventDefault();
      const body = new URLSearchParams(new FormData(event.target));
      const answer = await fetch("/sign-in", { method: "POST", body, headers: SCRIPTED }).catch(() => null);
      if (answer?.ok) return dialog.close("signed in");
      const refusal = answer && parsed(await answer.text()).querySelector("[role=alert]");
      dialog.querySelector("[role=alert]").textContent = refusal?.textContent ?? words.lost;
    });
    let looking;
    dialog.querySelector("a")?.addEventListener("click", () => { // the provider's tab gets the session for both
      looking ??= setInterval(async () => (await hasSession()) && dialog.close("signed in"), LOOK_EVERY_MS);
    });
    dialog.addEventListener("close", () => {
      clearInterval(looking);
      dialog.remove();
      asking = undefined;
      resolve(dialog.returnValue === "signed in");
    });
    document.body.append(dialog);
    dialog.showModal();
  }));
}

const hasSession = () => fetch(`/api/form-key?of=0_${"0".repeat(16)}`).then((answer) => answer.ok, () => false);

/** Gives the form a key of the present session, before any file is sent. False if there is no session. */
export async function renewKey(form) {
  const key = form.elements.form_key;
  const answer = await fetch(`/api/form-key?of=${key.value.replace(/_[^_]*$/, "")}`);
  if (answer.status === 401) return (await signIn()) && renewKey(form);
  if (answer.ok) key.value = await answer.json();
  return true;
}
