// Two clicks on a photo fill in the points of a known length.
async function takeClicks(target) {
  const points = target.querySelector("[data-points]");
  if (!points || points.onclick) return;
  const { width, height } = await (await fetch(points.dataset.points)).json();
  const fields = ["x1", "y1", "x2", "y2"].map((name) => points.closest("form").elements[name]);
  const draw = () => {
    const [x1, y1, x2, y2] = fields.map((field) => field.value);
    points.querySelector("polyline").setAttribute("points", x1 && y1 ? `${x1},${y1} ${x2 || x1},${y2 || y1}` : "");
  };
  points.onclick = (event) => {
    const box = points.getBoundingClientRect();
    const point = [(event.clientX - box.left) / box.width * width, (event.clientY - box.top) / box.height * height].map(Math.round);
    const values = fields[0].value && !fields[2].value ? [fields[0].value, fields[1].value, ...point] : [...point, "", ""];
    fields.forEach((field, place) => (field.value = values[place]));
    draw();
  };
  points.querySelector("svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
  draw();
}

document.addEventListener("toggle", ({ target }) => takeClicks(target), true);
// The form may have been opened before this script came.
document.querySelectorAll("details[open]").forEach(takeClicks);
