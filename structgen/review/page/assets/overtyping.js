// Typing over a value, as in a spreadsheet.
//
// After a click on a value, "c" may mean Confirm, or be the start of "cat". So there a command's
// letter waits a moment to see whether a word follows.

const WORD_PAUSE_MS = 500;

class Overtyping {
  constructor(correcting) {
    this.correcting = correcting;
    this.waiting = null;
    addEventListener("pointerdown", () => this.runWaiting(), { capture: true });
  }

  /** Whether it has dealt with the key. `command` is what the key does otherwise, if anything. */
  takes(event, command) {
    const { correcting, waiting } = this;
    const isCharacter = /^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey;
    const wasClicked = correcting.clicked === correcting.review.panes.active;
    correcting.clicked = null;
    if (waiting && /^\p{Ll}$/u.test(event.key) && isCharacter && event.key !== waiting.key) {
      this.stopWaiting();
      correcting.typeOver(waiting.key);
      return true;
    }
    this.runWaiting();
    if (openEditor()) return isCharacter;
    if (!isCharacter || !document.activeElement.matches(".content") || !correcting.takesTyping)
      return false;
    if (!command) {
      correcting.typeOver("");
      return true;
    }
    if (!wasClicked || !/[a-z]/.test(event.key)) return false;
    event.preventDefault();
    const timer = setTimeout(() => this.runWaiting(), WORD_PAUSE_MS);
    this.waiting = { key: event.key, command, timer };
    return true;
  }

  runWaiting() {
    this.stopWaiting()?.command();
  }

  stopWaiting() {
    const { waiting } = this;
    clearTimeout(waiting?.timer);
    this.waiting = null;
    return waiting;
  }
}
