// The measures of vision/quality.py. Their limits come from the server.
const SAMPLES = 3; // each way in a pixel of the squared-up face
const COMPLETED_FROM = 0.12; // a face with more of its edge cut off is taken for part of a round one

// The gates that a face fails. Only the photo's subject may be cut off.
function judge(photo, face, isSubject, limits) {
  const failed = [], fail = (gate, blocking) => failed.push({ gate, blocking });
  if (face.narrow < limits.smallest_width) fail("too_small", true);
  if (face.cutOff > limits.most_cut_off) fail("cut_off", !isSubject);
  else if (Math.acos(face.narrow / face.wide) * 180 / Math.PI > limits.most_tilt) fail("oblique", false);
  if (failed.some((each) => each.blocking)) return { failed };

  const { brightness, sharpness, across, evenness } = exposure(photo, face.cutOff > COMPLETED_FROM ? { ...face, narrow: face.wide } : face, limits);
  const [small, large] = limits.widths, [least, most] = limits.least_sharpness;
  const share = Math.min(Math.max((across - small) / (large - small), 0), 1);
  if (brightness < limits.least_brightness) fail("dark", false);
  if (sharpness < least + share * (most - least)) fail("blurred", true);
  else if (evenness < limits.least_evenness && sharpness < limits.surely_still) fail("smeared", false);
  return { failed, sharpness };
}

const widthOf = (face) => Math.sqrt(face.wide * face.narrow);
const fromMiddle = (photo, face) => Math.hypot(face.x - photo.width / 2, face.y - photo.height / 2);
const offCentre = (photo, face) => fromMiddle(photo, face) / widthOf(face);

// As in vision/aim.py: the face that is nearest to the middle. There is one or none.
const aimedAt = (photo, largestFirst, limits) => largestFirst
  .filter((face) => widthOf(face) >= limits.least_share * widthOf(largestFirst[0]))
  .sort((one, other) => offCentre(photo, one) - offCentre(photo, other))
  .concat(largestFirst).slice(0, 1);

const isAside = (photo, face, limits) =>
  offCentre(photo, face) > limits.most_off_centre && fromMiddle(photo, face) > limits.usual_aim * Math.sqrt(photo.width * photo.height);

function exposure(photo, face, limits) {
  const diameter = Math.sqrt(face.wide * face.narrow), across = Math.min(limits.widths[1], diameter);
  const side = Math.round(across * limits.patch_per_face);
  const { grey, mask } = squaredUp(photo, face, side, across);
  const rim = Array(Math.floor(side / 18)).fill(1), cover = filtered(mask, side, rim);
  const [fine, medium, coarse] = limits.detail_scales.map((sigma) => filtered(grey, side, gaussian(sigma)));
  let count = 0, light = 0, fineDetail = 0, coarseDetail = 0, xx = 0, xy = 0, yy = 0;
  const detail = (pixel) => fine[pixel] - medium[pixel] || 0; // there is none beyond the square
  for (let pixel = 0; pixel < grey.length; pixel++) {
    if (cover[pixel] < 0.9999) continue;
    count++;
    light += grey[pixel];
    fineDetail += Math.abs(fine[pixel] - medium[pixel]);
    coarseDetail += Math.abs(medium[pixel] - coarse[pixel]);
    const x = detail(pixel + 1) - detail(pixel - 1), y = detail(pixel + side) - detail(pixel - side);
    xx += x * x; xy += x * y; yy += y * y;
  }
  const mean = (xx + yy) / 2, spread = Math.hypot((xx - yy) / 2, xy), evenness = Math.sqrt((mean - spread) / (mean + spread));
  return { brightness: light / count, sharpness: fineDetail / (coarseDetail + 0.05 * count), across, evenness };
}

// The face made round and `across` pixels wide, in the middle of a square.
function squaredUp(photo, face, side, across) {
  const [cos, sin] = [Math.cos(face.turn), Math.sin(face.turn)], [long, short] = [face.wide / across, face.narrow / across];
  const xx = long * cos * cos + short * sin * sin, xy = (long - short) * cos * sin, yy = long * sin * sin + short * cos * cos;
  const [reachX, reachY] = [xx, yy].map((own) => (own + Math.abs(xy)) * side / 2 + 2);
  const left = Math.max(Math.floor(face.x - reachX), 0), top = Math.max(Math.floor(face.y - reachY), 0);
  const box = [left, top, Math.min(Math.ceil(face.x + reachX), photo.width) - left, Math.min(Math.ceil(face.y + reachY), photo.height) - top];
  const shrink = 2 ** Math.max(Math.ceil(Math.log2(Math.sqrt(long * short) / SAMPLES)), 0);
  const { data, width, height } = resampled(photo, box, Math.ceil(box[2] / shrink), Math.ceil(box[3] / shrink));
  const source = new Uint8Array(width * height), scaleX = width / box[2], scaleY = height / box[3];
  for (let pixel = 0; pixel < source.length; pixel++) {
    source[pixel] = 0.299 * data[4 * pixel] + 0.587 * data[4 * pixel + 1] + 0.114 * data[4 * pixel + 2] + 0.5;
  }
  const grey = new Float32Array(side * side), mask = new Float32Array(side * side);
  for (let row = 0; row < side * SAMPLES; row++) {
    for (let column = 0; column < side * SAMPLES; column++) {
      const u = (column + 0.5) / SAMPLES - side / 2, v = (row + 0.5) / SAMPLES - side / 2;
      const x = face.x + xx * u + xy * v, y = face.y + xy * u + yy * v;
      const s = Math.min(Math.max((x - left) * scaleX - 0.5, 0), width - 1.001), t = Math.min(Math.max((y - top) * scaleY - 0.5, 0), height - 1.001);
      const at = (t | 0) * width + (s | 0), right = s - (s | 0), below = t - (t | 0);
      const pixel = (row / SAMPLES | 0) * side + (column / SAMPLES | 0);
      grey[pixel] += ((source[at] * (1 - right) + source[at + 1] * right) * (1 - below)
        + (source[at + width] * (1 - right) + source[at + width + 1] * right) * below) / (SAMPLES * SAMPLES);
      if (row % SAMPLES === 1 && column % SAMPLES === 1) mask[pixel] = face.holds(x, y);
    }
  }
  return { grey, mask };
}

function gaussian(sigma) {
  const reach = Math.round(4 * sigma);
  return Array.from({ length: 2 * reach + 1 }, (_, place) => Math.exp(-(((place - reach) / sigma) ** 2) / 2));
}

// A weighted mean along the rows and then the columns.
function filtered(values, side, weights) {
  const total = weights.reduce((sum, each) => sum + each), taps = Float32Array.from(weights, (each) => each / total), reach = taps.length >> 1;
  const transposing = (from) => {
    const to = new Float32Array(from.length);
    for (let y = 0; y < side; y++) {
      for (let x = 0; x < side; x++) {
        let sum = 0;
        for (let tap = 0; tap < taps.length; tap++) sum += taps[tap] * from[y * side + Math.min(Math.max(x + tap - reach, 0), side - 1)];
        to[x * side + y] = sum;
      }
    }
    return to;
  };
  return transposing(transposing(values));
}
