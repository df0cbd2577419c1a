// All that the served pages keep of a person's input. It is in `sessionStorage`, which belongs to
// one tab and ends with it, because texts may be confidential.

const KEY_ITEM = "structgen:key";
const FORM_ITEM = "structgen:form";

const recall = (item) => unlessRefused(() => sessionStorage.getItem(item)) ?? null;
const forget = (item) => unlessRefused(() => sessionStorage.removeItem(item));

/** Whether the browser took it. If not, no older text is left to come back in its place. */
function keep(item, text) {
  forget(item);
  unlessRefused(() => sessionStorage.setItem(item, text));
  return recall(item) !== null;
}
