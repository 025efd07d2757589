// The line display. Whatever fails, it stays on this page and asks again.
const PAUSE_MS = 500, PATIENCE_MS = 10_000, LOST_AFTER_MS = 3000;
const line = document.querySelector(".line");
const [results, lost, live] = ["results", "lost", "live"].map((name) => document.querySelector(`[data-${name}]`));
let shown = "", answeredAt = performance.now();

async function refresh() {
  const source = new URL(line.dataset.source, location);
  source.searchParams.set("shown", shown);
  const answer = await fetch(source, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (answer.status === 401) { // revoked, so the page itself now asks for a token
    results.replaceChildren();
    return location.reload();
  }
  if (!answer.ok) return;
  if (answer.status === 200) show(await answer.text());
  answeredAt = performance.now();
  showState();
}

function show(html) {
  const board = Object.assign(document.createElement("template"), { innerHTML: html }).content.firstElementChild;
  if (board.dataset.version !== line.dataset.version) return location.reload();
  shown = board.dataset.moment;
  const pictures = new Map([...results.querySelectorAll("img")].map((each) => [each.getAttribute("src"), each]));
  if (board.innerHTML === results.firstElementChild?.innerHTML && [...pictures.values()].every((each) => each.naturalWidth)) return;
  for (const picture of board.querySelectorAll("img")) { // one that has loaded stays, or each would flicker
    const loaded = pictures.get(picture.getAttribute("src"));
    if (loaded?.naturalWidth && results.contains(loaded)) picture.replaceWith(loaded);
  }
  results.replaceChildren(board);
}

function showState() {
  lost.hidden = performance.now() - answeredAt <= LOST_AFTER_MS;
  live.hidden = !lost.hidden || !results.querySelector(".board:not([data-behind])");
}
setInterval(showState, PAUSE_MS);

const stayAwake = () => document.hidden || navigator.wakeLock?.request().catch(() => {}); // a nicety that browsers may refuse
document.addEventListener("visibilitychange", stayAwake);
stayAwake();

while (true) {
  await refresh().catch(() => {}); // the banner tells of it
  await new Promise((resume) => setTimeout(resume, PAUSE_MS));
}
