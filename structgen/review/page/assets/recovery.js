// The key of a record without a digest is made from its text. So what an earlier release stored
// for it lies under an unknown key, once its file is read differently.

/** Copies such an item to its record, if they alone have that answer, and only once. */
function recoverCorrections(records, store) {
  const alone = (items, answerOf) =>
    new Map([...Map.groupBy(items, answerOf)].map(([key, all]) => [key, all[1] ? null : all[0]]));
  const hasEvidence = (record) => [...record.fields.values()].some(({ span }) => span);
  const seekers = [...alone(records, (record) => record.answerDigest).values()].filter(
    (record) => record && !record.hasDigest && hasEvidence(record) && !record.correction,
  );
  if (!seekers.length) return;
  const taken = new Set(records.map((record) => record.key));
  const early = store.keys
    .map((key) => ({ key, ...readCorrection(store.read(key)) }))
    .filter(({ key, text, isOfOriginal }) => text && isOfOriginal === undefined && !taken.has(key));
  const strays = alone(early, (item) => item.answer);
  for (const { key, answerDigest } of seekers) {
    const [stray, receipt] = [strays.get(answerDigest), `${key}:recovered`];
    if (!stray || store.read(receipt) !== null) continue;
    if (store.save(key, store.read(stray.key))) store.save(receipt, "");
  }
}
