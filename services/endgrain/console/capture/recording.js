// The screen that takes photos for the record.
import { checkPhoto, isUsable } from "./checking.js";
import { currentFix, isWithin, watchPosition } from "./position.js";
import { element, part, say, setText, showPhoto, tell } from "./screen.js";
import { sendSoon } from "./sending.js";
import { addPhoto, discardPhoto, recall, remember, updatePhotos } from "./store.js";

const form = part("claims"), fields = form.elements, TEXTS = ["stage", "site", "delivery", "tag", "subject"];
let setup, suggested;

export async function startRecording(given) {
  const isFirst = !setup, remembered = isFirst ? await recall("claims") ?? {} : typed();
  setup = given;
  const options = (names) => names.map((name) => element("option", { value: name }, name));
  part("sites").replaceChildren(...options(setup.sites.map((site) => site.name)));
  part("deliveries").replaceChildren(...options(setup.deliveries));
  fields.stage.replaceChildren(...setup.stages.map((stage) => element("option", { value: stage }, say(stage))));
  for (const name of TEXTS) if (remembered[name] !== undefined) fields[name].value = remembered[name];
  fields.stage.value ||= setup.stages[0];
  fields.counts.checked = remembered.counts ?? false;
  suggested = remembered.suggested;
  fields.stage.closest("label").hidden = setup.stages.length === 1;
  fields.site.closest("label").hidden = !isInPlot();
  part("subjects").hidden = isStump();
  part("leaf-choice").hidden = !setup.takes_leaves;
  if (!setup.takes_leaves && fields.subject.value === "leaf") fields.subject.value = "end";
  watchPosition(showPlace);
  showForm();
}

const isStump = () => fields.stage.value === "stump";
const isInPlot = () => fields.stage.value === "forest" || isStump();
const isPile = () => fields.subject.value === "pile" && !isStump();
const isLeaf = () => fields.subject.value === "leaf" && !isStump();
const isTagged = () => !isPile() && !isStump() && !isLeaf();
const sitesAt = (fix) => fix && isInPlot() ? setup.sites.filter((site) => isWithin(site, fix)).map((site) => site.name) : [];
const typed = () => ({ ...Object.fromEntries(TEXTS.map((name) => [name, fields[name].value])), counts: fields.counts.checked, suggested });

export const readiness = () => say(`${document.body.dataset.screen === "record" && isLeaf() ? "leaf" : document.body.dataset.screen}_ready`);

function showForm() {
  part("tagging").hidden = !isTagged();
  fields.delivery.closest("label").hidden = isStump() || isLeaf();
  showPlace();
}

function keepForm() {
  showForm();
  return remember("claims", typed());
}

export function setTag(tag) {
  fields.tag.value = tag.trim().slice(0, fields.tag.maxLength);
  return keepForm();
}

// Walking into a plot chooses its site. What is typed afterwards stands until the next plot.
function showPlace() {
  const fix = currentFix(), here = sitesAt(fix);
  // Where plots overlap, one may be a rival's unapproved copy. The server knows which, so a stump names neither.
  const proposable = isStump() && here.length > 1 ? [] : here;
  if (proposable.length && !proposable.includes(suggested)) {
    suggested = here.find((name) => name === fields.site.value) ?? here[0];
    fields.site.value = suggested;
    remember("claims", typed());
  } else if (isStump() && suggested && !proposable.length) { // a log is carried out of its plot, but a stump is not
    if (fields.site.value === suggested) fields.site.value = "";
    suggested = null;
  }
  const doubt = placeDoubt(fix);
  setText("place", doubt ?? (fix ? say(here.length ? "in_plot" : "position", { metres: Math.ceil(fix.accuracy_m) }) : ""));
  part("place").className = doubt ? "doubt" : "";
}

// Whatever would keep a photo from showing that it was taken in its plot.
function placeDoubt(fix) {
  if (!isInPlot()) return null;
  if (isLeaf()) return fields.site.value.trim() ? null : say("leaf_needs_site");
  const name = fields.site.value.trim(), site = setup.sites.find((each) => each.name.toLowerCase() === name.toLowerCase());
  if (!fix) return say("no_position");
  if (fix.accuracy_m > setup.limits.coarsest_position_m) return say("coarse_position", { metres: Math.ceil(fix.accuracy_m) });
  if (isStump() && !sitesAt(fix).length) return say("in_no_plot");
  if (!name) return isStump() ? null : say("no_site"); // a stump's position names its site
  if (!site?.polygons.length) return say("no_plot", { site: name });
  return isWithin(site, fix) ? null : say("outside_plot", { site: site.name });
}

function withOffset(time) {
  const offset = -time.getTimezoneOffset(), digits = (value) => String(Math.floor(value)).padStart(2, "0");
  const local = new Date(time.getTime() + offset * 60_000).toISOString().slice(0, 19);
  return `${local}${offset < 0 ? "-" : "+"}${digits(Math.abs(offset) / 60)}:${digits(Math.abs(offset) % 60)}`;
}

const nextTag = (tag) => /\d/.test(tag) ? tag.replace(/\d+(?=\D*$)/, (digits) => String(BigInt(digits) + 1n).padStart(digits.length, "0")) : "";

// The photo is stored before it is checked, so that nothing which happens later can lose it.
export async function record(file) {
  const fix = currentFix(), doubt = placeDoubt(fix), takenAt = withOffset(new Date()), pile = isPile(), leaf = isLeaf(), tagged = isTagged();
  const [site, delivery, tag] = [isInPlot() && "site", !isStump() && !leaf && "delivery", tagged && "tag"].map((name) => name ? fields[name].value.trim() : "");
  const claims = { stage: leaf ? "leaf" : fields.stage.value, site, delivery, tag, taken_at: takenAt, ...fix };
  const name = `${[takenAt.slice(0, 19).replace(/\D/g, ""), tag.replace(/[/\\]/g, "-")].filter(Boolean).join(" ")}.${file.type === "image/png" ? "png" : "jpg"}`;
  let photo;
  try {
    photo = await addPhoto(file, { claims, name, organisation: setup.organisation });
  } catch {
    return tell("bad", say("not_kept"), say("no_room"));
  }
  if (leaf) { // only the server knows leaves
    await updatePhotos([photo], { state: "waiting" });
    fields.subject.value = "end"; // or the next ends would be kept as leaves, unchecked
    await keepForm();
    tell(doubt ? "wait" : "fine", say("leaf_kept"), site, say("leaf_follows"), doubt);
    return sendSoon();
  }
  tell("plain", say("checking"));
  const check = await checkPhoto(file, pile, setup.limits).catch(() => null);
  const advice = [pile && check?.faces.length && say("pile_count", { usable: check.faces.filter(isUsable).length, all: check.faces.length }), ...(check?.gates ?? []).map((gate) => say(gate)), doubt];
  if (check && (check.gates.length || pile)) await showPhoto(file, check.faces.map(outlined));
  // The server still takes these, but only now can they be taken again.
  const isDoubtful = check?.gates.includes("smeared") || (tag && check?.gates.includes("off_centre"));
  if (check?.retake || isDoubtful) {
    tell("bad", say("retake"), ...advice);
    const keeps = await choice();
    part("taken").hidden = true;
    if (!keeps) {
      await discardPhoto(photo);
      return tell("plain", say("discarded"));
    }
  }
  await updatePhotos([photo], { state: "waiting" });
  if (tagged && fields.tag.value.trim() === tag) await setTag(fields.counts.checked ? nextTag(tag) : ""); // a tag is never used twice by accident
  if (!check) tell("wait", say("kept"), say("not_checked"), doubt);
  else if (check.gates.length || doubt) tell("wait", say("kept"), tag, ...advice);
  else tell("fine", say("good"), tag, ...advice);
  sendSoon();
}

function outlined(face) {
  return { tone: isUsable(face) ? "plain" : "bad", trace: (pen) => pen.ellipse(face.x, face.y, face.wide / 2, face.narrow / 2, face.turn, 0, 2 * Math.PI) };
}

function choice() {
  [part("choice").hidden, part("shutter").hidden] = [false, true];
  part("retake").focus();
  return new Promise((resolve) => {
    part("retake").onclick = () => resolve(false);
    part("keep").onclick = () => resolve(true);
  }).finally(() => {
    [part("choice").hidden, part("shutter").hidden] = [true, false];
    part("shutter").focus();
  });
}

form.addEventListener("input", keepForm);
part("subjects").addEventListener("input", () => tell("plain", readiness()));
form.addEventListener("submit", (event) => event.preventDefault());
