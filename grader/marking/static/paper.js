// Shows the pages of an answer on paper, and lets the marker leaf through them, zoom and turn them.
import { byId } from "./shell.js";

const ZOOMS = [1, 1.5, 2, 3, 4];
const SCROLL_SHARE = 0.6; // of the frame, for one key

const viewer = { key: "", pages: [], at: 0, zoom: 0, turns: new Map() }; // Turns are kept by image.
const frame = byId("paper-frame");
const image = byId("paper-image");

/** Shows an answer's pages. If they are the ones on show, the marker's place in them is kept. */
export function drawPaper({ alias, paper, source }) {
  const key = [alias, ...paper.pages.map((page) => page.address)].join();
  viewer.pages = paper.pages;
  byId("show-paper").hidden = !paper.pages.length;
  byId("answer").classList.toggle("on-paper", !source && paper.pages.some((page) => page.is_own));
  if (key === viewer.key) return drawPage();
  viewer.key = key;
  byId("paper").hidden = !paper.is_open;
  return goTo(paper.first);
}

function goTo(index) {
  viewer.at = Math.max(0, Math.min(index, viewer.pages.length - 1));
  viewer.zoom = 0;
  drawPage();
  frame.scrollTo(0, 0);
}

function drawPage() {
  const page = viewer.pages[viewer.at];
  if (!page) return;
  const own = viewer.pages.filter((other) => other.is_own).length;
  const place = page.is_own ? `Page ${viewer.at + 1} of ${own}` : `Other page ${viewer.at + 1 - own} of ${viewer.pages.length - own}`;
  byId("paper-place").textContent = place;
  byId("paper-caption").textContent = page.caption;
  byId("paper-caption").className = page.address ? `small ${page.is_own ? "soft" : "callout wait"}` : "callout bad";
  byId("paper-back").disabled = viewer.at === 0;
  byId("paper-on").disabled = viewer.at === viewer.pages.length - 1;
  frame.hidden = !page.address;
  if (page.address && image.getAttribute("src") !== page.address) {
    image.style.visibility = "hidden"; // Until it loads, the browser would show the last student's page.
    image.src = page.address;
  }
  layOut();
}

/** Sizes the sheet to the turned image, since a transform alone would not move the scroll bars. */
function layOut() {
  if (!image.complete || !image.naturalWidth) return;
  const turns = viewer.turns.get(image.src) ?? 0;
  const ratio = image.naturalWidth / image.naturalHeight;
  const isSideways = turns % 2 === 1;
  Object.assign(image.parentElement.style, { width: `${100 * ZOOMS[viewer.zoom]}%`, aspectRatio: isSideways ? 1 / ratio : ratio });
  Object.assign(image.style, { width: `${isSideways ? 100 * ratio : 100}%`, rotate: `${90 * turns}deg`, visibility: "" });
}

image.onload = layOut;
image.onerror = () => {
  image.removeAttribute("src");
  Object.assign(byId("paper-caption"), { className: "callout bad", textContent: "This page did not load. Reload before you mark it." });
};

function zoomBy(step) {
  const before = ZOOMS[viewer.zoom];
  viewer.zoom = Math.max(0, Math.min(viewer.zoom + step, ZOOMS.length - 1));
  const factor = ZOOMS[viewer.zoom] / before;
  const { scrollLeft, scrollTop } = frame;
  layOut();
  frame.scrollTo(scrollLeft * factor, scrollTop * factor);
}

function turn() {
  viewer.turns.set(image.src, ((viewer.turns.get(image.src) ?? 0) + 1) % 4);
  layOut();
}

function scroll(across, down) {
  byId("paper").scrollIntoView({ block: "nearest" }); // The frame's own end may be below the window's.
  frame.scrollBy(across * SCROLL_SHARE * frame.clientWidth, down * SCROLL_SHARE * frame.clientHeight);
}

export const PAPER_KEYS = {
  ",": () => goTo(viewer.at - 1),
  ".": () => goTo(viewer.at + 1),
  "+": () => zoomBy(1),
  "=": () => zoomBy(1),
  "-": () => zoomBy(-1),
  x: turn,
  i: () => scroll(0, -1),
  k: () => scroll(0, 1),
  j: () => scroll(-1, 0),
  l: () => scroll(1, 0),
  v: () => (byId("paper").hidden = !byId("paper").hidden || !viewer.pages.length),
};
