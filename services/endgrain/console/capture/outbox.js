// The list of photos, and how their sending stands.
import { element, part, say, setText } from "./screen.js";
import { link, sendSoon } from "./sending.js";
import { allPhotos, changes, discardPhoto, fileOf, recall, updatePhotos } from "./store.js";

let drawn = "", latest = 0;

function stateOf(photo, organisation) {
  if (photo.state === "refused") return say("refused", { reason: photo.refusal ?? "" });
  if (photo.state === "sent") return say("sent", { result: photo.result.sentence ?? photo.result.reason ?? "" });
  if (photo.organisation !== organisation) return say("waits_for_sign_in", { organisation: photo.organisation });
  return say(photo.isAnnounced ? "announced" : "waiting");
}

async function save(photo) {
  const href = URL.createObjectURL(await fileOf(photo));
  element("a", { href, download: photo.name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function row(photo, state, isStuck) {
  const { tag, site, delivery, taken_at: takenAt } = photo.claims, button = (word, onclick) => element("button", { onclick }, say(word));
  const sendAgain = () => { // a delivery's name that two suppliers use is the likeliest cause
    const named = delivery && prompt(say("which_delivery"), delivery);
    if (named !== null) updatePhotos([photo], { state: "waiting", claims: { ...photo.claims, delivery: named } }).then(sendSoon);
  };
  return element("li", { className: isStuck ? "doubt" : "" },
    element("b", {}, [tag, site, delivery, takenAt.slice(0, 16).replace("T", " ")].filter(Boolean).join(" · ")),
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
