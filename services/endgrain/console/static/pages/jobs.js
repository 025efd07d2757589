// Long work is done by a worker, and this shows how far it has come.
const words = JSON.parse(document.querySelector("#job-steps").dataset.words);
const pause = () => new Promise((resolve) => setTimeout(resolve, 1000));

/** Follows this person's newest job in `place`, for as long as `goesOn` says so. */
export async function followJob(place, goesOn) {
  const label = Object.assign(document.createElement("label"), { className: "working wide", ariaLive: "polite" });
  const [text, bar] = [new Text(), document.createElement("progress")];
  label.append(text, bar);
  for (await pause(); goesOn(true); await pause()) {
    const jobs = await fetch("/api/jobs").then((answer) => (answer.ok ? answer.json() : []), () => []);
    const job = jobs.findLast(({ state }) => state === "waiting" || state === "running");
    if (!goesOn(Boolean(job))) break;
    if (!job) continue;
    const { step, done, total } = job.progress ?? { step: job.state };
    if (text.data !== words[step]) text.data = words[step];
    if (total) bar.value = done / total;
    else bar.removeAttribute("value");
    if (!label.isConnected) place(label);
  }
  label.remove();
}

// The browser fetches a file by itself, and tells the page nothing of it.
document.addEventListener("click", ({ target }) => {
  if (!target.closest?.("a.button[href^='/api/']") || document.querySelector(".working")) return;
  followJob((label) => document.querySelector("main .head").after(label), (hasJob) => hasJob);
});
