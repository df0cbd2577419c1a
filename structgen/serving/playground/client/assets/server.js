// Calls to the server, with the key if it wants one.

class ServerError extends Error {}

class Server {
  /** `howToRetry` is said to a person who has dismissed the key dialog. */
  constructor(howToRetry) {
    this.howToRetry = howToRetry;
    this.key = recall(KEY_ITEM);
  }

  get authorization() {
    return this.key ? { Authorization: `Bearer ${this.key}` } : {};
  }

  async get(path, options) {
    const response = await this.call(path, options);
    const text = await response.text().catch(lost("The connection to the server broke"));
    try {
      return readJson(text);
    } catch {
      throw new ServerError(`The answer to ${path} is not JSON. Check that structgen runs here.`);
    }
  }

  /** Yields `[name, data]` for each server-sent event. */
  async *events(path, body, signal) {
    const response = await this.call(path, { method: "POST", body, signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    const read = () => reader.read().catch(lost("The connection to the server broke"));
    let [rest, name, data] = ["", "", []];
    for (let piece; !(piece = await read()).done;) {
      const lines = (rest + piece.value).split(/\r?\n/);
      rest = lines.pop();
      for (const line of lines) {
        if (line.startsWith("event:")) name = line.slice("event:".length).trim();
        else if (line.startsWith("data:")) data.push(line.slice("data:".length));
        else if (!line && data.length) {
          const text = data.splice(0).join("\n");
          if (name === "error") throw new ServerError(complaintIn(text) ?? "The server failed.");
          yield [name, parseJson(text)];
        }
      }
    }
  }

  async call(path, { mayAskForKey = true, ...options } = {}) {
    for (;;) {
      const headers = { "Content-Type": "application/json", ...this.authorization };
      const response = await fetch(path, { ...options, headers, cache: "no-store" }).catch(
        lost("The server cannot be reached"),
      );
      if (response.ok) return response;
      if (response.status !== 401 || !mayAskForKey) throw await errorOf(response);
      this.key = await askForKey(this.key ? "The server refused that key." : "");
      keep(KEY_ITEM, this.key);
      if (!this.key) throw new ServerError(`This server needs an API key. ${this.howToRetry}`);
    }
  }
}

const isAbort = (error) => error.name === "AbortError";

/** A handler that words a fault of the network, for which a browser's own message is of no use. */
const lost = (what) => (error) => {
  throw isAbort(error) ? error : new ServerError(`${what}. Check that it is running.`);
};

async function errorOf(response) {
  const message =
    complaintIn(await response.text()) ?? `The server answered with status ${response.status}.`;
  const wait = response.status === 429 && Number(response.headers.get("Retry-After"));
  return new ServerError(wait ? `${message} (Retry after ${counted(wait, "second")}.)` : message);
}

/** The error message in a response, if it has one: a proxy may answer with anything. */
function complaintIn(body) {
  try {
    return JSON.parse(body).error.message;
  } catch {
    return undefined;
  }
}

/** Resolves to "" if the person declines. */
function askForKey(complaint) {
  const [dialog, input] = ["key-dialog", "key"].map(byId);
  byId("key-problem").textContent = complaint;
  byId("key-cancel").onclick = () => dialog.close();
  input.value = dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue && input.value.trim()), {
      once: true,
    });
  });
}
