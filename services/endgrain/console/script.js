// Every page works without this.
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
