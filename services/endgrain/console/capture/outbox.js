// The list of photos, and how their sending stands.
import { element, part, say, setText } from "./screen.js";
import { link, sendSoon } from "./sending.js";
import { allPhotos, changes, discardPhoto, fileOf, recall, updatePhotos } from "./store.js";

let drawn = "", latest = 0;

// What a stump's check showed, with its log and whatever kept it from proving that.
function checkOf({ verdict, spot_check: check, log, sites, origin_reasons: reasons, flags }) {
  if (verdict === "review") return `${[say("stump_in_review"), ...flags.map((flag) => say(`flag_${flag}`))].join(". ")}.`;
  if (!check) return say("reason_undisclosed");
  if (check === "unmatched") return `${say("check_unmatched")}.`;
  const lacks = check === "inconclusive" ? reasons.map((reason) => say(`reason_${reason}`)) : [];
  return [`${say(`check_${check}`)}: ${[log, ...sites].join(" · ")}.`, ...lacks].join(" ");
}

const nameOf = (leaf) => leaf.species ? say("leaf_named", leaf) : say(leaf.has_leaf ? "leaf_unknown" : "no_leaf");
const resultOf = ({ stumps = [], leaf, sentence, reason }) => leaf ? nameOf(leaf) : stumps.map(checkOf).join(" ") || (sentence ?? reason ?? "");

function toneOf(photo, isStuck) {
  const checks = photo.result?.stumps?.map((stump) => stump.spot_check) ?? [];
  return isStuck || checks.includes("elsewhere") ? "doubt" : checks.includes("proved") ? "proved" : "";
}

function stateOf(photo, organisation) {
  if (photo.state === "refused") return say("refused", { reason: photo.refusal ?? "" });
  if (photo.state === "sent") return say("sent", { result: resultOf(photo.result) });
  if (photo.organisation !== organisation) return say("waits_for_sign_in", { organisation: photo.organisation });
  return say(photo.isAnnounced ? "announced" : "waiting");
}

async function save(photo) {
  const href = URL.createObjectURL(await fileOf(photo));
  element("a", { href, download: photo.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function row(photo, state, isStuck) {
  const { stage, tag, site, delivery, taken_at: takenAt } = photo.claims, button = (word, onclick) => element("button", { onclick }, say(word));
  const sendAgain = () => { // a delivery's name that two suppliers use is the likeliest cause
    const named = delivery && prompt(say("which_delivery"), delivery);
    if (named !== null) updatePhotos([photo], { state: "waiting", claims: { ...photo.claims, delivery: named } }).then(sendSoon);
  };
  return element("li", { className: toneOf(photo, isStuck) },
    element("b", {}, [["stump", "leaf"].includes(stage) && say(stage), tag, site, delivery, takenAt.slice(0, 16).replace("T", " ")].filter(Boolean).join(" · ")),
    element("span", {}, state),
    isStuck && element("div", { className: "buttons" },
      photo.state === "refused" && button("send_again", sendAgain),
      button("save", () => save(photo)),
      button("delete", () => confirm(say("really_delete")) && discardPhoto(photo))));
}

async function draw() {
  const turn = ++latest, [setup, stored] = await Promise.all([recall("setup"), allPhotos()]);
  if (turn !== latest) return;
  const photos = stored.filter((photo) => photo.state !== "held").reverse();
  const count = (state) => photos.filter((photo) => photo.state === state).length;
  setText("backlog", [
    count("waiting") && say("count_waiting", { count: count("waiting") }),
    count("refused") && say("count_refused", { count: count("refused") }),
  ].filter(Boolean).join(" · ") || say("all_sent"));
  part("outbox").hidden = part("backlog").hidden = !photos.length;
  const isStuck = (photo) => photo.state === "refused" || (photo.state === "waiting" && photo.organisation !== setup?.organisation);
  const rows = photos.map((photo) => [photo, stateOf(photo, setup?.organisation), isStuck(photo)]), now = JSON.stringify(rows);
  if (now !== drawn) part("photos").replaceChildren(...rows.map((each) => row(...each)));
  drawn = now;
}

export function showOutbox() {
  changes.addEventListener("change", draw);
  link.addEventListener("change", () => {
    Object.assign(part("progress"), { hidden: link.sending === null, value: link.share });
    part("no-signal").hidden = link.isUp;
  });
  return draw();
}
