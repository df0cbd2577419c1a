// A gesture of the mouse does one thing. After its first click, a button is another record's.

function startClicks() {
  const onClick = (event) => {
    const button = event.target.closest(".buttons button");
    if (!button || !event.detail) return;
    // Or Enter and the space bar would press it again.
    if (button.closest("#record")) button.blur();
    if (event.detail === 1 || button.matches("#undo, #redo")) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", onClick, { capture: true });
}
