// A request that was sent, as code that sends it again. The code reads the key from the
// environment: nothing here is ever given the key itself.

const KEY_VARIABLE = "STRUCTGEN_API_KEY";

class CopyButtons {
  constructor() {
    byId("copy-curl").onclick = () => this.copy("curl", asCurl(this.sent));
    byId("copy-python").onclick = () => this.copy("Python", asPython(this.sent));
  }

  /** `sent` is `{url, body, hasKey}`, or null. */
  offer(sent) {
    this.sent = sent;
    byId("sent").hidden = !sent;
    byId("copied").textContent = "";
  }

  async copy(language, code) {
    byId("copied").textContent = "";
    try {
      await navigator.clipboard.writeText(code);
      const hint = this.sent?.hasKey ? `; it reads $${KEY_VARIABLE}` : "";
      byId("copied").textContent = `Copied as ${language}${hint}`;
    } catch {
      // A page that came over plain HTTP from another machine has no clipboard.
      byId("code").value = code;
      byId("code-dialog").showModal();
      byId("code").select();
    }
  }
}

/** JSON with escapes for what cannot be seen, which a terminal might obey or drop in a paste. */
function visibleJson(json) {
  const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return json.replace(/[\x7f-\x9f\p{Cf}]/gu, (found) => found.split("").map(escape).join(""));
}

const bodyText = (body) => visibleJson(writeJson(body));

/**
 * A shell expands nothing in a quoted here-document, and does not limit its size as it does an
 * argument's. The body is one line that starts with a brace, so it cannot end that early.
 */
function asCurl({ url, body, hasKey }) {
  const command = [
    `curl --no-buffer '${url.replaceAll("'", "'\\''")}'`,
    "--header 'Content-Type: application/json'",
    hasKey && `--header "Authorization: Bearer $${KEY_VARIABLE}"`,
    "--data @- <<'JSON'",
  ];
  return `${command.filter(Boolean).join(" \\\n  ")}\n${bodyText(body)}\nJSON\n`;
}

function asPython({ url, body, hasKey }) {
  const key = `headers["Authorization"] = "Bearer " + os.environ["${KEY_VARIABLE}"]\n`;
  return `import json
${hasKey ? "import os\n" : ""}from urllib.error import HTTPError
from urllib.request import Request, urlopen

body = ${visibleJson(prettyJson(withPythonWords(body), 88))}
headers = {"Content-Type": "application/json"}
${hasKey ? key : ""}request = Request(${writeJson(url)}, json.dumps(body).encode(), headers)
try:
    events = urlopen(request).read()
except HTTPError as refusal:
    raise SystemExit(refusal.read().decode()) from None

# The last event is the record, or an error.
record = json.loads(events.rpartition(b"\\ndata:")[2])
if "status" not in record:
    raise SystemExit(record["error"]["message"])

print(json.dumps(record, indent=2))
`;
}

const PYTHON_WORDS = new Map([
  [true, "True"],
  [false, "False"],
  [null, "None"],
]);

/** The rest of the JSON that we write is Python already. A JsonNumber is written as it stands. */
function withPythonWords(value) {
  if (PYTHON_WORDS.has(value)) return new JsonNumber(PYTHON_WORDS.get(value));
  if (Array.isArray(value)) return value.map(withPythonWords);
  if (!(value instanceof Map)) return value;
  return new Map([...value].map(([key, member]) => [key, withPythonWords(member)]));
}
