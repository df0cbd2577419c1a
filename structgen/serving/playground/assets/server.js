// Calls to the server, with the key if it wants one.

const KEY_ITEM = "structgen:key";

class ServerError extends Error {}

class Server {
  key = unlessRefused(() => sessionStorage.getItem(KEY_ITEM));

  async get(path) {
    return parseJson(await (await this.call(path)).text());
  }

  /** Yields `[name, data]` for each server-sent event. */
  async *events(path, body, signal) {
    const response = await this.call(path, { method: "POST", body, signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let [rest, name, data] = ["", "", []];
    for (let piece; !(piece = await reader.read()).done;) {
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

  async call(path, options = {}) {
    for (;;) {
      const headers = { "Content-Type": "application/json" };
      if (this.key) headers.Authorization = `Bearer ${this.key}`;
      const response = await fetch(path, { ...options, headers });
      if (response.ok) return response;
      if (response.status !== 401) throw await errorOf(response);
      this.key = await askForKey(this.key ? "The server refused that key." : "");
      unlessRefused(() => sessionStorage.setItem(KEY_ITEM, this.key));
      if (!this.key)
        throw new ServerError("This server needs an API key. Press Extract to enter it.");
    }
  }
}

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
