// Here and not with the other scripts, so that a phone never shows the open menu first.
const narrow = matchMedia("(max-width: 52rem)");
const menu = document.querySelector(".side details");
const fitMenu = () => menu && (menu.open = !narrow.matches);
narrow.addEventListener("change", fitMenu);
fitMenu();
