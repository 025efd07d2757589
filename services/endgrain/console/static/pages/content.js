// Changing what the page shows without loading it anew: a form's answer, and work that is still going on.
import { parsed, signIn } from "./session.js";

const main = document.querySelector("main");
const reader = () => document.querySelector(".who span")?.textContent;
const asServed = new WeakMap();
const source = (block) => block.outerHTML.replaceAll(/name="form_key" value="\w+"/g, "");
const remember = (blocks) => blocks.forEach((block) => asServed.set(block, source(block)));
let timer, address = location.pathname + location.search;

/** Shows a page that a form has answered with. Back returns to one marked `data-keep`, which only the browser holds. */
export function showAnswer(html, at = location.href) {
  const isKept = parsed(html).querySelector("[data-keep]");
  history.pushState({ answer: true, html: isKept && html, reader: reader() }, "", at);
  show(html);
  main.focus();
  scrollTo(0, 0);
}

function show(html) {
  const page = parsed(html);
  document.title = page.title;
  main.replaceChildren(...page.querySelector("main").children);
  address = null;
  watch();
}

function restore() {
  const isKept = history.state?.html && history.state.reader === reader();
  if (isKept) show(history.state.html);
  return isKept;
}

function watch() {
  remember([...main.children].filter((block) => !asServed.has(block)));
  clearTimeout(timer);
  const seconds = [...main.querySelectorAll("[data-refresh]")].map((each) => Number(each.dataset.refresh));
  if (seconds.length) timer = setTimeout(refresh, 1000 * Math.min(...seconds));
}

async function refresh() {
  const answer = await fetch(location.href).catch(() => null);
  if (answer?.status === 401 && !(await signIn())) return;
  const html = answer?.ok && (await answer.text().catch(() => null));
  if (html) merge([...parsed(html).querySelector("main").children]);
  watch();
}

const actionOf = (block) => (block.closest("form") ?? block.querySelector("form"))?.getAttribute("action");
const isInUse = (block) => block.matches("[data-typed], :has([data-typed], form :focus)");

/** Only the blocks that have changed are replaced, and never one with a form in use. */
function merge(fresh) {
  const old = [...main.children].filter((block) => !block.matches("[data-notice]"));
  const focused = document.activeElement.getAttribute("href");
  const wanted = fresh.map((block) => {
    const isSame = (each) => asServed.get(each) === source(block) || (isInUse(each) && actionOf(each) === actionOf(block));
    const place = old.findIndex(isSame);
    return place < 0 ? block : old.splice(place, 1)[0];
  });
  old.filter((block) => !isInUse(block)).forEach((block) => block.remove());
  wanted.reduceRight((next, block) => (block.parentNode === main ? block : main.insertBefore(block, next)), null);
  if (focused && document.activeElement === document.body) {
    main.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  }
}

document.addEventListener("input", ({ target }) => target.form?.setAttribute("data-typed", ""));
// Following a link within the page, such as the one that skips the menu, is a step in the history too.
addEventListener("popstate", () => {
  if (!location.hash && !restore() && address !== location.pathname + location.search) location.reload();
});
if (!restore()) watch();
