// The inspector's screen: where the ends in a photo are from. The photo is not recorded.
import { element, part, say, showPhoto, tell } from "./screen.js";
import { Refused, Unreachable, ask } from "./server.js";

const TONES = ["bad", "wait", "plain", "good"]; // the most urgent first
const MARKS = { proven: "★", attested: "✓" }; // only these grades are green

export async function inspect(file) {
  const form = new FormData();
  form.append("file", file, "photo.jpg");
  part("again").hidden = true;
  part("ends").replaceChildren();
  await showPhoto(file, []);
  try {
    const progress = (share) => tell("plain", share < 1 ? say("sending", { percent: Math.round(100 * share) }) : say("searching"));
    await show(file, (await ask("POST", "search", form, progress)).map(described));
  } catch (error) {
    if (error instanceof Refused) tell("bad", say("not_searched"), error.message);
    if (!(error instanceof Unreachable)) return;
    tell("wait", say("not_searched"), say("search_needs_signal"));
    Object.assign(part("again"), { hidden: false, onclick: () => inspect(file) });
  }
}

function described(end) {
  const grade = end.origin_grade, graded = say(`grade_${grade}`);
  const known = [end.sites.join(", "), [end.log, ...end.tags, ...end.deliveries].join(" · ")];
  const [tone, heading, ...details] =
    end.verdict === "unusable" ? ["wait", say("retake"), end.reason]
    : end.verdict === "review" && end.flags.includes("two_sites") ? ["bad", say("claimed_twice"), say("claimed_twice_advice")]
    : end.verdict === "review" ? ["wait", say("unsure"), end.reason ?? say("unsure_advice")]
    : end.verdict === "no_match" ? ["wait", say("unknown_log"), say("unknown_advice")]
    : end.flags.length ? ["bad", end.flags.map((flag) => say(`flag_${flag}`)).join(". "), graded, ...known]
    : grade in MARKS ? ["good", `${MARKS[grade]} ${graded}`, ...known, say(`word_${grade}`)]
    : ["plain", graded, ...known, ...end.origin_reasons.map((reason) => say(`reason_${reason}`))];
  return { ...end, tone, heading, details };
}

async function show(file, ends) {
  await showPhoto(file, ends.map(({ tone, polygon, number }) => ({
    tone,
    trace: (pen) => [...polygon, polygon[0]].forEach((point) => pen.lineTo(...point)),
    label: ends.length > 1 && [number, ...[0, 1].map((axis) => polygon.reduce((sum, point) => sum + point[axis], 0) / polygon.length)],
  })));
  if (!ends.length) return tell("wait", say("retake"), say("no_face"));
  if (ends.length === 1) return tell(ends[0].tone, ends[0].heading, ...ends[0].details);
  ends.sort((one, other) => TONES.indexOf(one.tone) - TONES.indexOf(other.tone) || one.number - other.number);
  const green = (grade) => ends.filter((end) => end.tone === "good" && end.origin_grade === grade).length;
  const flagged = ends.filter((end) => end.tone === "bad").length;
  tell(ends[0].tone, say("load_graded", { all: ends.length, proven: green("proven"), attested: green("attested") }), flagged && say("load_flagged", { count: flagged }));
  part("ends").replaceChildren(...ends.map(({ tone, number, heading, details }) => element("li", { className: `verdict ${tone}` },
    element("h3", {}, `${number}. ${heading}`), ...details.filter(Boolean).map((each) => element("p", {}, each)))));
}
