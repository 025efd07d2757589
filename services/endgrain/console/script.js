// Every page works without this, except the line display.
const narrow = matchMedia("(max-width: 52rem)");
const menu = document.querySelector(".side details");
const fitMenu = () => menu && (menu.open = !narrow.matches);
narrow.addEventListener("change", fitMenu);
fitMenu();

// A page that shows unfinished work loads again, unless a form is in use.
let typing = false;
document.addEventListener("focusin", (event) => (typing ||= Boolean(event.target.closest("form"))));
const refresh = document.querySelector("[data-refresh]");
if (refresh) setTimeout(() => typing || location.reload(), refresh.dataset.refresh * 1000);

document.querySelector("[data-back]")?.addEventListener("click", (event) => {
  if (history.length > 1) { event.preventDefault(); history.back(); }
});
for (const form of document.querySelectorAll("[data-confirm]")) {
  form.addEventListener("submit", (event) => confirm(form.dataset.confirm) || event.preventDefault());
}

// Two clicks on a photo fill in the points of a known length.
const points = document.querySelector("[data-points]");
points?.closest("details").addEventListener("toggle", async () => {
  const { width, height } = await (await fetch(points.dataset.points)).json();
  const fields = ["x1", "y1", "x2", "y2"].map((name) => points.closest("form").elements[name]);
  const draw = () => {
    const [x1, y1, x2, y2] = fields.map((field) => field.value);
    points.querySelector("polyline").setAttribute("points", x1 && y1 ? `${x1},${y1} ${x2 || x1},${y2 || y1}` : "");
  };
  points.addEventListener("click", (event) => {
    const box = points.getBoundingClientRect();
    const point = [(event.clientX - box.left) / box.width * width, (event.clientY - box.top) / box.height * height].map(Math.round);
    const values = fields[0].value && !fields[2].value ? [fields[0].value, fields[1].value, ...point] : [...point, "", ""];
    fields.forEach((field, place) => (field.value = values[place]));
    draw();
  });
  points.querySelector("svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
  draw();
}, { once: true });

const line = document.querySelector("[data-feed]");
if (line) {
  const flags = JSON.parse(line.dataset.flags);
  const outcomes = { traced: ["Traced", "good"], by_record: ["Origin by record", ""], new: ["New", ""], review: ["In review", "wait"], retake: ["Retake", "wait"] };
  const show = (photo) => {
    for (const old of line.querySelectorAll(`[data-photo="${photo.id}"], .empty`)) old.remove();
    const usable = photo.faces.filter((face) => face.log);
    for (const face of usable.length ? usable : [photo.faces[0]]) {
      const card = document.querySelector("template").content.firstElementChild.cloneNode(true);
      const [title, tone] = !face ? [photo.reason ? "Not read" : "No log end", "wait"]
        : face.flags.length ? [flags[face.flags[0]], "bad"] : outcomes[face.outcome];
      card.className += ` ${tone}`;
      card.dataset.photo = photo.id;
      card.querySelector("b").textContent = title;
      card.querySelector("span").textContent = face?.sites.join(", ") || face?.reason || photo.reason || "";
      card.querySelector("small").textContent = [photo.stage, photo.camera, photo.delivery].filter(Boolean).join(" · ");
      if (face?.log) Object.assign(card.querySelector("a"), { textContent: face.log, href: `/logs/${face.log}` });
      if (photo.stored) card.querySelector("img").src = face ? `/api/faces/${face.face}/picture` : `/api/photos/${photo.id}/picture?side=512`;
      // By arrival, so that an old photo's new verdict is never taken for the log on the line.
      line.insertBefore(card, [...line.children].find((other) => other.dataset.photo < photo.id) ?? null);
    }
    while (line.children.length > 9) line.lastElementChild.remove();
  };
  JSON.parse(line.dataset.earlier).filter((photo) => photo.status !== "pending").forEach(show);
  const state = document.querySelector("[data-state]");
  const feed = new EventSource(line.dataset.feed);
  let lost;
  feed.onmessage = (event) => show(JSON.parse(event.data));
  feed.onopen = () => { lost = clearTimeout(lost); Object.assign(state, { textContent: "Live", className: "pill good" }); };
  feed.onerror = () => {
    lost ??= setTimeout(() => Object.assign(state, { textContent: "Connection lost", className: "pill bad" }), 2000);
    if (feed.readyState === EventSource.CLOSED) setTimeout(() => location.reload(), 5000);
  };
}
