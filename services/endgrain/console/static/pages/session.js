// Signing in again without leaving the page, so that what was typed or chosen stays.
export const SCRIPTED = { "Endgrain-Script": "1" };
export const words = JSON.parse(document.querySelector("#signing-in").dataset.words);
export const parsed = (html) => new DOMParser().parseFromString(html, "text/html");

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
    dialog.addEventListener("close", () => {
      dialog.remove();
      asking = undefined;
      resolve(dialog.returnValue === "signed in");
    });
    document.body.append(dialog);
    dialog.showModal();
  }));
}

/** Gives the form a key of the present session, before any file is sent. False if there is no session. */
export async function renewKey(form) {
  const key = form.elements.form_key;
  const answer = await fetch(`/api/form-key?of=${key.value.replace(/_[^_]*$/, "")}`);
  if (answer.status === 401) return (await signIn()) && renewKey(form);
  if (answer.ok) key.value = await answer.json();
  return true;
}
