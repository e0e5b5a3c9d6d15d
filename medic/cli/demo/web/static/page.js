// The server draws the page. This asks it for each new revision, and posts what the person does.

const $ = (id) => document.getElementById(id);
const channel = $("channel");
const GONE = "The demo has stopped. Start it again with medic demo --web.";

/** Changes only what differs, so that the rest keeps its focus, selection and loaded images. */
function patch(shown, wanted) {
  const spare = [...shown.children];
  const nodes = [...wanted.children].map((node) => {
    const at = spare.findIndex((each) => (node.id ? each.id === node.id : isSame(each, node)));
    if (at < 0) return node;
    const [kept] = spare.splice(at, 1);
    if (isSame(kept, node)) return kept;
    if (!node.children.length) kept.textContent = node.textContent;
    else patch(kept, node);
    return kept;
  });
  spare.forEach((each) => each.remove());
  nodes.forEach((node, at) => {
    if (shown.children[at] !== node) shown.insertBefore(node, shown.children[at] ?? null);
  });
}

/** Whether a dialog is open is the person's doing, and no change. */
function isSame(shown, wanted) {
  return shown.outerHTML.replace(' open=""', "") === wanted.outerHTML.replace(' open=""', "");
}

function update(page) {
  const { top, bottom } = channel.getBoundingClientRect();
  const before = [...channel.children];
  const anchor = before.find((each) => each.getBoundingClientRect().bottom > top);
  const anchorTop = anchor?.getBoundingClientRect().top;
  const wasAtEnd = before.at(-1).getBoundingClientRect().top < bottom;
  const focused = document.activeElement;
  const home = focused.closest("article") ?? channel;

  for (const region of document.querySelectorAll("[data-live]")) {
    patch(region, page.getElementById(region.id));
  }

  if (anchor?.isConnected) channel.scrollTop += anchor.getBoundingClientRect().top - anchorTop;
  // Never to the button that took its place: a second Enter would then press Undo.
  if (!focused.isConnected) home.focus({ preventScroll: true });
  const added = [...channel.children].filter((each) => !before.includes(each));
  const news = added.findLast((each) => wasAtEnd || !each.matches(".posted"));
  if (news) reveal(news);
}

function reveal(message) {
  message.scrollIntoView({ block: message.offsetHeight > channel.clientHeight ? "start" : "nearest" });
}

async function follow() {
  let revision = document.body.dataset.revision;
  for (;;) {
    const html = await fetch(`/?after=${revision}`)
      .then((response) => (response.ok ? response.text() : null))
      .catch(() => null);
    if (html === null) {
      $("problem").textContent = GONE;
      revision = "";
      await new Promise((resolve) => setTimeout(resolve, 2000));
      continue;
    }
    if (!revision) $("problem").textContent = "";
    const page = new DOMParser().parseFromString(html, "text/html");
    revision = page.body.dataset.revision;
    update(page);
  }
}

async function order(name, value) {
  const response = await fetch("/orders", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ [name]: value }),
  }).catch(() => null);
  $("problem").textContent = response ? await response.text() : GONE;
  return response?.ok;
}

const phone = matchMedia("(max-width: 760px)");
phone.addEventListener("change", () => ($("menu").open = !phone.matches));
$("menu").open = !phone.matches || !$("story").children.length;

document.addEventListener("click", (event) => {
  const button = event.target.closest("button[name]");
  // The second half of a double click would land on whatever has moved under the pointer.
  if (!button || (event.detail > 1 && button.name !== "jump")) return;
  const dialog = $(`${button.id}-confirm`);
  if (dialog) return dialog.showModal();
  order(button.name, button.value);
  if (button.name === "start") {
    $("menu").open = !phone.matches;
    $("menu").scrollTop = 0;
    channel.focus();
  }
});

$("composer").addEventListener("submit", async (event) => {
  event.preventDefault();
  const box = event.target.elements.command;
  const typed = box.value;
  if ((await order("command", typed)) && box.value === typed) box.value = "";
});

follow();
