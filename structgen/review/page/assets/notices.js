// What is said above a record.

const SOURCE_NOTES = {
  changed: "The source has changed since the extraction, so nothing is highlighted.",
  missing: "The source was not found.",
};
const NEW_ANSWER_NOTE =
  "This is the value that you reviewed earlier. Reset replaces it with the new answer.";
const OFFER_NOTE =
  "You reviewed this with another text or schema. Bring back shows that value, for you to check.";

/** Each is a sentence and its tone. */
function noticesOf(record) {
  const { status, state, sourceState } = record;
  const start = record.isAnswered
    ? "This is the last attempt, which a validator refused. You can correct it."
    : "There is no value. You can fill one in.";
  return [
    [!record.isSettled && record.error, status === "failed" ? "bad" : "warn"],
    [status === "failed" && state === "open" && record.text && start, ""],
    [record.hasNewAnswer && NEW_ANSWER_NOTE, ""],
    [state === "open" && record.offered && OFFER_NOTE, ""],
    ...record.notRead.map((sentence) => [
      sourceState === "same" ? sentence : `At extraction: ${sentence}`,
      "warn",
    ]),
    [record.note ?? SOURCE_NOTES[sourceState], sourceState === "reread" ? "" : "warn"],
    ...pictureNotes(record.sheets).map((sentence) => [sentence, ""]),
  ].filter(([text]) => text);
}
