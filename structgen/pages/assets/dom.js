// Building elements. Strings only ever become text nodes or attribute values, never markup.

const byId = (id) => document.getElementById(id);

function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== null && value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

/**
 * Shows one child for each item. A child whose `signature` is unchanged stays as it is, and so
 * keeps its focus, its selection and a click that has begun on it.
 */
function reconcile(parent, items, signature, build) {
  const old = new Map([...parent.children].map((child) => [child.signature, child]));
  const wanted = items.map((item) => {
    const key = signature(item);
    return old.get(key) ?? Object.assign(build(item), { signature: key });
  });
  const kept = new Set(wanted);
  for (const child of [...parent.childNodes]) if (!kept.has(child)) child.remove();
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** Scrolls `pane`, and not the page around it, until `target` is in sight. */
function reveal(pane, target, { centred = false } = {}) {
  const [outer, inner] = [pane.getBoundingClientRect(), target.getBoundingClientRect()];
  const [above, below] = [inner.top - outer.top, inner.bottom - outer.bottom];
  if (above >= 0 && below <= 0) return;
  if (centred) pane.scrollTop += above - Math.max((outer.height - inner.height) / 2, 0);
  else pane.scrollTop += above < 0 ? above : Math.min(above, below);
}

/** Calls `act` on a pick from the open list, but not as arrow keys step through the closed one. */
function onPicked(select, act) {
  let isStepping = false;
  select.addEventListener("keydown", () => (isStepping = true));
  for (const name of ["keyup", "blur"]) select.addEventListener(name, () => (isStepping = false));
  select.addEventListener("change", () => isStepping || act());
}

/** Gives `made` the colour of a field. */
function tinted(made, hue) {
  made.style.setProperty("--hue", hue);
  return made;
}

const tag = (text, tone = "") => element("span", { class: `tag ${tone}` }, text);
const notice = (text, tone) => element("p", { class: `notice ${tone}`, dir: "auto" }, text);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const STATUS_TONES = { ok: "", truncated: "warn", failed: "bad" };

function shortened(text, most) {
  return text.length > most ? `${text.slice(0, most - 1).replace(/\p{Cs}$/u, "")}…` : text;
}

function confidenceBadge(confidence) {
  if (confidence === null || confidence === undefined) return null;
  const tone = confidence < 0.5 ? "bad" : confidence < 0.8 ? "warn" : "";
  const percent = `${Math.floor(confidence * 100 + 1e-9)}%`;
  return element("span", { class: `confidence ${tone}`, title: "Confidence" }, percent);
}

/** What `act` returns, or undefined if the browser forbids it, as it may with storage. */
function unlessRefused(act) {
  try {
    return act();
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}
