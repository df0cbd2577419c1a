// Finding the corrections that lie under other keys than their records'.
//
// A key is made from a record's id and text, and an id may be no more than a row's number. So a
// record without an item takes over a stray one that was made for its text. That item stays where
// it is, so the page on which it was made still shows it too.

function findCorrections(records, store) {
  for (const record of records) record.offered = null;
  const seekers = records.filter((record) => record.item === null);
  const taken = new Set(records.map((record) => record.slot));
  const strays = new Set(
    (seekers.length ? store.keys : [])
      .filter((key) => !taken.has(key))
      .map((key) => ({ ...readCorrection(store.read(key)), key }))
      .filter((stray) => isForSchema(stray, records[0])),
  );
  const claim = (ofStray, ofRecord, take) => {
    const groups = Map.groupBy(strays, ofStray);
    for (const record of seekers) {
      const stray = record.item === null && ofRecord(record) && groups.get(ofRecord(record))?.pop();
      if (stray && strays.delete(stray)) take(record, stray);
    }
  };
  // What was right for another text, or perhaps another schema, is only offered.
  const offer = (record, { key }) => {
    record.offered = JSON.stringify({ ...JSON.parse(store.read(key)), isOfOriginal: false });
  };
  const follow = (record, stray) => {
    const lacks = (key) => !stray.value?.has?.(key);
    const keys = record.original instanceof Map ? [...record.original.keys()] : [];
    if (stray.origin || stray.value === null || !keys.some(lacks)) record.slot = stray.key;
    else offer(record, stray);
  };
  claim(
    ({ text }) => text,
    (record) => record.textDigest,
    follow,
  );
  claim(
    ({ origin }) => origin?.digest,
    (record) => record.origin.digest,
    follow,
  );
  recoverByAnswer(records, strays, store);
  claim(
    ({ origin }) => origin?.place,
    (record) => record.origin.place,
    offer,
  );
}

/** An early item does not name its schema, so its value must tell: by its keys, or else its type. */
function isForSchema({ value, origin }, { rules, origin: own }) {
  if (origin || value === undefined) return origin?.outline === own.outline;
  const keys = placesOf(value).flatMap((place) =>
    place.value instanceof Map ? [...place.value.keys()] : [],
  );
  const declared = keys.filter((key) => rules.names.has(key));
  if (keys.length && rules.names.size && !declared.length) return false;
  return (keys.length > 0 && declared.length === keys.length) || rules.admits(rules.root, value);
}

/**
 * A record without a digest has nothing but its answer to be known by, once its file is read
 * differently. An early item is copied to it if they alone have that answer, and only once.
 */
function recoverByAnswer(records, strays, store) {
  const alone = (items, answerOf) =>
    new Map([...Map.groupBy(items, answerOf)].map(([key, all]) => [key, all[1] ? null : all[0]]));
  const hasEvidence = (record) => [...record.fields.values()].some(({ span }) => span);
  const seekers = [...alone(records, (record) => record.answerDigest).values()].filter(
    (record) => record && !record.extractedDigest && hasEvidence(record) && !record.correction,
  );
  const early = [...strays].filter(({ text, isOfOriginal }) => text && isOfOriginal === undefined);
  const byAnswer = alone(early, (item) => item.answer);
  for (const { slot, key, answerDigest } of seekers) {
    const [stray, receipt] = [byAnswer.get(answerDigest), `${key}:recovered`];
    if (!stray || store.read(receipt) !== null) continue;
    if (store.save(slot, store.read(stray.key))) store.save(receipt, "");
  }
}
