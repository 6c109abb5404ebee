// Makes an element match a newer copy of itself, changing only what differs. The nodes that stay keep
// their focus, scroll position, selection and typed text.

// These are set by the person or by a script, and not by the server.
const LOCAL_ATTRIBUTES = ["open", "aria-busy"];

// A link or a form that leads somewhere else counts as another node, so that a focused control never
// changes its meaning. Give each row of a list an id, and it is followed when the list moves.
function identity(node) {
  if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeName;
  const hidden = node.matches("form") ? [...node.querySelectorAll("[type=hidden]")] : [];
  const attributes = ["id", "href", "action", "value"].map((name) => node.getAttribute(name));
  return JSON.stringify([node.nodeName, ...attributes, ...hidden.map((input) => input.value)]);
}

export function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (LOCAL_ATTRIBUTES.includes(name) || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

function patchChildren(old, fresh) {
  const unused = Map.groupBy(old.childNodes, identity);
  const children = [...fresh.childNodes].map((child) => {
    const kept = unused.get(identity(child))?.shift();
    if (kept) patch(kept, child);
    return kept ?? child;
  });
  for (const gone of [...unused.values()].flat()) gone.remove();
  // Moving an element resets its focus and scroll, so kept elements stay put unless their order has changed.
  const elements = children.filter((child) => child.nodeType === Node.ELEMENT_NODE && child.parentNode === old);
  const inOrder = elements.every((child, place) => child === old.children[place]);
  const fixed = new Set(inOrder ? elements : elements.filter((child) => child.contains(document.activeElement)));
  let previous = null;
  for (const child of children) {
    const next = previous ? previous.nextSibling : old.firstChild;
    if (child !== next && !fixed.has(child)) old.insertBefore(child, next);
    previous = child;
  }
}
