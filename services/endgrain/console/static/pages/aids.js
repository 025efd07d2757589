// Small helps: going back, ticking all, and the browser's own time zone.
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-tick-all]")) {
    for (const box of target.form.elements) if (box.name === target.dataset.tickAll) box.checked = target.checked;
  }
});
document.querySelector("[data-back]")?.addEventListener("click", (event) => {
  if (history.length > 1) {
    event.preventDefault();
    history.back();
  }
});
document.addEventListener("toggle", ({ target }) => {
  const zone = target.querySelector("[data-own-zone] [name=time_zone]");
  if (zone) zone.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
}, true);
