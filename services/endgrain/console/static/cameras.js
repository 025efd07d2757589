// Draws a camera's region by dragging, and keeps the states and pictures fresh meanwhile.
import { parsed, signIn } from "./pages/session.js";

const EDGES = ["left", "top", "right", "bottom"];
const REFRESH_MS = 5000;
const LEAST_DRAG_PIXELS = 8;
const cards = (page) => [...page.querySelectorAll("[data-camera]")];

function draw(form) {
  const edges = EDGES.map((edge) => form.elements[edge].valueAsNumber);
  const [left, top, right, bottom] = edges;
  const outline = edges.some(Number.isNaN) ? "" : `M${left} ${top}H${right}V${bottom}H${left}Z`;
  form.closest("[data-camera]").querySelector(".frame path").setAttribute("d", outline);
}

document.addEventListener("input", ({ target }) => EDGES.includes(target.name) && draw(target.form));

// Closing the form drops what was not saved, so the picture never shows a region that does not hold.
document.addEventListener("toggle", ({ target }) => {
  const form = !target.open && target.querySelector(".edges");
  if (!form) return;
  form.reset();
  draw(form);
}, true);

document.addEventListener("pointerdown", (start) => {
  const frame = start.target.closest(".frame");
  const form = frame?.closest("[data-camera]").querySelector("details[open] .edges");
  if (!form || start.button !== 0 || !start.isPrimary) return;
  const percent = (length, whole) => Math.round(1000 * Math.min(1, Math.max(0, length / whole))) / 10;
  const place = ({ clientX, clientY }) => {
    const box = frame.getBoundingClientRect();
    return [percent(clientX - box.left, box.width), percent(clientY - box.top, box.height)];
  };
  const [x1, y1] = place(start);
  frame.setPointerCapture(start.pointerId);
  frame.onlostpointercapture = () => (frame.onpointermove = null);
  frame.onpointermove = (now) => {
    const dragged = Math.min(Math.abs(now.clientX - start.clientX), Math.abs(now.clientY - start.clientY));
    if (now.pointerId !== start.pointerId || dragged < LEAST_DRAG_PIXELS) return;
    const [x2, y2] = place(now);
    const edges = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
    EDGES.forEach((edge, number) => (form.elements[edge].value = edges[number]));
    draw(form);
  };
});

/** Other pages replace whole blocks, which would make the pictures blink and would end a drag. */
function update(card, fresh) {
  const replace = (part) => card.querySelector(part).replaceWith(fresh.querySelector(part));
  const [shown, latest] = [card, fresh].map((each) => each.querySelector("img")?.getAttribute("src"));
  if (!shown || !latest) replace(".frame > :first-child");
  else if (shown !== latest) card.querySelector("img").src = latest;
  if (!card.querySelector("details[open]")) replace(".frame svg");
  replace("[data-state]");
}

async function refresh() {
  const answer = document.hidden ? null : await fetch("/cameras").catch(() => null);
  if (answer?.status === 401 && !(await signIn())) return;
  const html = answer?.ok && (await answer.text().catch(() => null));
  if (html) {
    const [shown, fresh] = [document, parsed(html)].map(cards);
    const names = (list) => list.map((card) => card.dataset.camera).join("/");
    if (names(shown) === names(fresh)) shown.forEach((card, number) => update(card, fresh[number]));
    else if (!document.querySelector("[data-camera] details[open]")) location.reload();
  }
  setTimeout(refresh, REFRESH_MS);
}

setTimeout(refresh, REFRESH_MS);
