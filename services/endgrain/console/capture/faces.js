// From a photo to its faces. It is vision/segmenter/search.py without the closest look, the close-ups and the wood check.
const GLANCE = 256, PILE_LOOK = 640, MULTIPLE = 32;
const SUBJECT_WIDTH = 110, WHOLE_WIDTH = 56, SMALLEST_AREA = 40; // in the network's pixels
const LEAST_CONFIDENCE = 0.75, CONFIDENCE_ALONE = 0.8, SURE = 0.9;
const CORE_REACH = 1.6, FRAME_MARGIN = 0.006, SPECK = 0.08;

function findFaces(network, photo, isPile, smallestWidth) {
  const glanced = look(network, photo, GLANCE);
  const subject = glanced.some((face) => face.seenWidth >= SUBJECT_WIDTH && face.confidence >= SURE);
  let faces = glanced;
  if (isPile || !subject) {
    const whole = glanced.filter((face) => face.seenWidth >= WHOLE_WIDTH && (!isPile || face.confidence >= SURE));
    faces = [...whole, ...look(network, photo, PILE_LOOK).filter((face) => !whole.some((other) => other.holds(face.x, face.y)))];
  }
  const speck = Math.min(smallestWidth, SPECK * Math.sqrt(photo.width * photo.height));
  if (!isPile) faces = faces.filter((face) => Math.sqrt(face.wide * face.narrow) >= speck && face.confidence >= CONFIDENCE_ALONE);
  return faces.sort((one, other) => other.wide * other.narrow - one.wide * one.narrow);
}

// The pixels of part of a picture at another size. It halves first, because browsers may skip pixels when they shrink.
function resampled(picture, [left, top, across, down], width, height) {
  const halves = across > 2 * width && down > 2 * height;
  const size = halves ? [Math.ceil(across / 2), Math.ceil(down / 2)] : [width, height];
  const pen = new OffscreenCanvas(...size).getContext("2d", { willReadFrequently: true });
  pen.drawImage(picture, left, top, across, down, 0, 0, ...size);
  return halves ? resampled(pen.canvas, [0, 0, ...size], width, height) : pen.getImageData(0, 0, width, height);
}

function look(network, photo, side) {
  const scale = side / Math.sqrt(photo.width * photo.height);
  const [width, height] = [photo.width, photo.height].map((length) =>
    MULTIPLE * Math.min(Math.max(Math.round(length * scale / MULTIPLE), 1), 4 * side / MULTIPLE));
  const logits = network(resampled(photo, [0, 0, photo.width, photo.height], width, height));
  const { owners, regions } = separate(logits, width, height);
  return regions
    .filter((region) => region.confidence >= LEAST_CONFIDENCE && region.pixels.length >= SMALLEST_AREA)
    .map((region) => measured(region, owners, width, height, photo));
}

// Each core takes the face pixels that it reaches first.
function separate(logits, width, height) {
  const owners = new Int32Array(width * height), regions = [];
  const spread = (region, from, layer, corners) => {
    const taken = [];
    for (const pixel of from) {
      const x = pixel % width, y = (pixel - x) / width;
      for (let v = Math.max(y - 1, 0); v <= Math.min(y + 1, height - 1); v++) {
        for (let u = Math.max(x - 1, 0); u <= Math.min(x + 1, width - 1); u++) {
          const next = v * width + u;
          if (owners[next] || logits[2 * next + layer] <= 0 || !(corners || u === x || v === y)) continue;
          owners[next] = region.number;
          taken.push(next);
          region.pixels.push(next);
        }
      }
    }
    return taken;
  };
  for (let pixel = 0; pixel < owners.length; pixel++) {
    if (owners[pixel] || logits[2 * pixel + 1] <= 0) continue;
    const region = { number: regions.length + 1, pixels: [] };
    for (let edge = [pixel]; edge.length;) edge = spread(region, edge, 1, true);
    region.confidence = region.pixels.reduce((sum, each) => sum + 1 / (1 + Math.exp(-logits[2 * each + 1])), 0) / region.pixels.length;
    region.reach = CORE_REACH * (Math.sqrt(region.pixels.length / Math.PI) + 1);
    region.edge = [...region.pixels];
    regions.push(region);
  }
  for (let step = 0, growing = regions; growing.length; step++) {
    for (const region of growing) region.edge = spread(region, region.edge, 0, step % 2); // by turns, so it grows round
    growing = growing.filter((region) => region.edge.length && step + 1 < region.reach);
  }
  return { owners, regions };
}

// A region as an ellipse with the same moments, in the photo's pixels.
function measured({ number, pixels, confidence }, owners, width, height, photo) {
  const [scaleX, scaleY] = [photo.width / width, photo.height / height], margin = FRAME_MARGIN * Math.max(width, height);
  const owns = (u, v) => u >= 0 && v >= 0 && u < width && v < height && owners[v * width + u] === number;
  let x = 0, y = 0, xx = 0, xy = 0, yy = 0, onFrame = 0, free = 0;
  for (const pixel of pixels) {
    const u = pixel % width, v = (pixel - u) / width, across = (u + 0.5) * scaleX, down = (v + 0.5) * scaleY;
    x += across; y += down; xx += across * across; xy += across * down; yy += down * down;
    const sides = 4 - owns(u - 1, v) - owns(u + 1, v) - owns(u, v - 1) - owns(u, v + 1);
    if (Math.min(u, v, width - 1 - u, height - 1 - v) < margin) onFrame += sides;
    else free += sides * Math.PI / 4; // a staircase is longer than its curve
  }
  [x, y, xx, xy, yy] = [x, y, xx, xy, yy].map((sum) => sum / pixels.length);
  [xx, xy, yy] = [xx - x * x, xy - x * y, yy - y * y];
  const spread = Math.hypot((xx - yy) / 2, xy);
  return {
    x, y, confidence,
    wide: 4 * Math.sqrt((xx + yy) / 2 + spread),
    narrow: 4 * Math.sqrt(Math.max((xx + yy) / 2 - spread, 0)),
    turn: Math.atan2(2 * xy, xx - yy) / 2,
    seenWidth: 2 * Math.sqrt(pixels.length / Math.PI),
    cutOff: onFrame / (onFrame + free),
    holds: (across, down) => owns(Math.floor(across / scaleX), Math.floor(down / scaleY)),
  };
}
