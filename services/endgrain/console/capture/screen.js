// The page's elements and its words, which the template gives in the user's language.
const words = JSON.parse(document.body.dataset.words);

export const part = (name) => document.getElementById(name);
export const say = (name, values = {}) => (words[name] ?? name).replace(/\{(\w+)\}/g, (_, field) => values[field]);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function setText(name, text) {
  if (part(name).textContent !== text) part(name).textContent = text; // or a screen reader would say it again
}

export function tell(tone, heading, ...details) {
  part("verdict").className = `verdict ${tone}`;
  part("verdict").replaceChildren(element("h2", {}, heading), ...details.filter(Boolean).map((each) => element("p", {}, each)));
}

// Draws the photo in place of the viewfinder, with a line round each face. A face has a `tone`, and `trace` draws its path.
export async function showPhoto(file, faces) {
  const photo = await createImageBitmap(file), canvas = part("taken"), scale = 900 / Math.max(photo.width, photo.height);
  Object.assign(canvas, { width: photo.width * scale, height: photo.height * scale, hidden: false });
  const pen = canvas.getContext("2d");
  pen.scale(scale, scale);
  pen.drawImage(photo, 0, 0);
  photo.close();
  Object.assign(pen, { font: `bold ${40 / scale}px system-ui`, textAlign: "center", textBaseline: "middle", fillStyle: "#fff" });
  for (const { tone, trace, label } of faces) {
    pen.beginPath();
    trace(pen);
    pen.setLineDash(tone === "bad" || tone === "wait" ? [14 / scale, 9 / scale] : []);
    Object.assign(pen, { lineWidth: 7 / scale, strokeStyle: { good: "#38e07b", plain: "#8fc1ff", wait: "#ffc83d", bad: "#ff5a4d" }[tone] }).stroke();
    if (!label) continue;
    pen.setLineDash([]);
    Object.assign(pen, { strokeStyle: "#000" }).strokeText(...label);
    pen.fillText(...label);
  }
}
