// Draws the corners in a text field on a map, and writes each change on the map back to the field.
import { placing } from "./map_base.js";

const CORNER = /^([-+]?\d+(?:[.,]\d+)?)(?:\s*;\s*|,?\s+|,)([-+]?\d+(?:[.,]\d+)?)$/;
const STEPS = { ArrowLeft: [-4, 0], ArrowRight: [4, 0], ArrowUp: [0, -4], ArrowDown: [0, 4] }; // in pixels

export function drawOn(map, field, words, fit) {
  const land = L.polygon([], { color: "#1f6b45", weight: 2, interactive: false }).addTo(map), handles = L.layerGroup().addTo(map);
  let outlines = [];

  function read() {
    const cornerIn = (line) => line.trim().match(CORNER)?.slice(1).map((number) => Number(number.replace(",", ".")));
    const typed = field.value.split(/\n\s*\n/).map((block) => block.split("\n").map(cornerIn).filter(Boolean).map((pair) => pair.toReversed()));
    const place = placing(typed);
    outlines = typed.map((outline) => outline.map(place));
    draw();
  }

  function write() {
    const line = ({ lat, lng }) => `${lat.toFixed(6)}, ${lng.toFixed(6)}`;
    field.value = outlines.map((outline) => outline.map((corner) => line(corner.wrap())).join("\n")).filter(Boolean).join("\n\n");
    land.setLatLngs(outlines.filter((outline) => outline.length));
  }

  function draw() {
    land.setLatLngs(outlines.filter((outline) => outline.length));
    handles.clearLayers();
    for (const outline of outlines) outline.forEach((_, place) => addHandle(outline, place));
  }

  function addHandle(outline, place) {
    const icon = L.divIcon({ className: "corner", iconSize: [24, 24] }), title = words.corner.replace("{number}", handles.getLayers().length + 1);
    const handle = L.marker(outline[place], { icon, title, draggable: true, zIndexOffset: 1000 }).addTo(handles);
    const remove = () => {
      outline.splice(place, 1);
      write();
      draw();
      map.getContainer().focus();
    };
    handle.on("move", ({ latlng }) => write(outline[place] = latlng)).on("dblclick", remove);
    handle.getElement().addEventListener("keydown", (event) => {
      if (event.key === "Delete" || event.key === "Backspace") remove();
      if (!(event.key in STEPS)) return;
      event.preventDefault();
      handle.setLatLng(map.unproject(map.project(handle.getLatLng()).add(STEPS[event.key])));
    });
  }

  // A new corner goes into the edge where it makes the least detour. An outline that is not yet closed gets it first.
  function add(corner) {
    const open = outlines.find((outline) => outline.length < 3);
    const edges = outlines.flatMap((outline) => outline.map((from, place) => {
      const to = outline[(place + 1) % outline.length];
      return { outline, place, detour: corner.distanceTo(from) + corner.distanceTo(to) - from.distanceTo(to) };
    }));
    const [best] = edges.sort((one, other) => one.detour - other.detour);
    open ? open.push(corner) : best.outline.splice(best.place + 1, 0, corner);
    write();
    draw();
  }

  const fitCorners = () => outlines.flat().length && fit(L.latLngBounds(outlines.flat()));
  map.getContainer().classList.add("drawable");
  map.on("click", ({ latlng }) => add(latlng));
  field.addEventListener("input", () => {
    read();
    fitCorners();
  });
  read();
  fitCorners();
}
