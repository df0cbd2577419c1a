// Which records are listed, and in which order.

const MOST_FIELDS = 200;
const STATUS_FILTERS = [
  [
    "Extraction",
    [
      ...Object.keys(STATUS_TONES).map((status) => [
        status,
        (record) => record.status === status && (status === "ok" || !record.isSettled),
      ]),
      ["with a doubt", (record) => record.doubts.length > 0 && !record.isSettled],
    ],
  ],
  [
    "Review",
    [
      ["to review", (record) => record.state === "open"],
      ["corrected", (record) => record.state === "corrected"],
      ["confirmed", (record) => record.state === "confirmed"],
      ["not relevant", (record) => record.state === "not relevant"],
      ["review outdated", (record) => record.offered && !record.correction],
      ["not exportable", (record) => record.state === "held" && !record.isExported],
    ],
  ],
  [
    "Source",
    ["changed", "missing", "reread"].map((state) => [
      `source ${state}`,
      (record) => record.sourceState === state,
    ]),
  ],
];

class Filters {
  constructor(records, onChange) {
    this.records = records;
    this.controls = ["search", "status-filter", "field-filter"].map(byId);
    const [search, status, field] = this.controls;

    status.append(
      optionElement("", "Any status"),
      ...STATUS_FILTERS.map(([label, filters]) =>
        optionGroup(
          label,
          filters.map(([name]) => optionElement(name)),
        ),
      ),
    );
    this.fields = new Set();
    this.offerFields(records);
    search.oninput = status.onchange = field.onchange = onChange;
    // A select that kept the focus would take the next shortcut key as a choice of option.
    for (const select of [status, field]) onPicked(select, () => select.blur());
  }

  /** Makes sure that the field filter knows the fields of some records, as they now stand. */
  offerFields(changed) {
    if (fieldsOf(changed).every((name) => this.fields.has(name)) && this.controls[2].length) return;
    const select = this.controls[2];
    const [chosen, all] = [select.value, [...fieldsOf(this.records), ...this.fields]];
    const names = commonest(all);
    this.fields = new Set(all);
    select.replaceChildren(
      optionElement("", "Any field"),
      optionGroup(
        "Filled",
        names.map((name) => optionElement(name, name.slice(1))),
      ),
      optionGroup(
        "Empty",
        names.map((name) => optionElement(`empty:${name}`, `${name.slice(1)} is empty`)),
      ),
    );
    select.value = chosen;
  }

  only(status) {
    for (const control of this.controls) control.value = "";
    this.controls[1].value = status;
  }

  /** The places of a record that the field filter asks for; null if it is not set. */
  placesIn(record) {
    const [found, empty, field] = /^(empty:)?(\/.*)/s.exec(this.controls[2].value) ?? [];
    if (!found) return null;
    const key = stepsIn(field).at(-1);
    const lacksIt = (each) =>
      each.value instanceof Map && pointerTo(each.field, key) === field && !each.value.has(key);
    return record.places
      .map((each) =>
        lacksIt(each) ? { field, pointer: pointerTo(each.pointer, key), value: null } : each,
      )
      .filter((each) => each.field === field && isEmpty(each.value) === Boolean(empty));
  }

  /** `{record, places, confidence}`: failed first, then those with a doubt; the least sure lead. */
  apply() {
    const [search, status] = this.controls.map((control) => control.value);
    const hasStatus =
      new Map(STATUS_FILTERS.flatMap(([, filters]) => filters)).get(status) ?? (() => true);
    const wanted = search.trim().toLowerCase();
    const rank = ({ record, confidence }) =>
      record.status === "failed" ? -1 : (confidence ?? (record.status === "truncated" ? 0 : 2));
    // Each field has a threshold of its own, so a doubt need not go with the lowest confidence.
    const isCalm = ({ record, places }) =>
      Boolean(places) || (record.status === "ok" && !record.doubts.length);
    return this.records
      .filter((record) => hasStatus(record) && (!wanted || record.contains(wanted)))
      .map((record) => {
        const places = this.placesIn(record);
        const evidence = places?.flatMap((place) => record.fields.get(place.pointer) ?? []);
        return {
          record,
          places,
          confidence: places ? lowestConfidence(evidence) : record.confidence,
        };
      })
      .filter(({ places }) => places?.length !== 0)
      .sort((a, b) => isCalm(a) - isCalm(b) || rank(a) - rank(b));
  }
}

const optionElement = (value, text = value) => element("option", { value }, text);
const optionGroup = (label, options) => element("optgroup", { label }, ...options);
const fieldsOf = (records) =>
  records.flatMap((record) =>
    record.places.filter((place) => place.field && isLeaf(place.value)).map(({ field }) => field),
  );

/** The distinct names in order. Maps can have any number of keys, so the rarest may be left out. */
function commonest(names) {
  const groups = [...Map.groupBy(names, (name) => name)];
  const kept = new Set(groups.toSorted((a, b) => b[1].length - a[1].length).slice(0, MOST_FIELDS));
  return groups.filter((group) => kept.has(group)).map(([name]) => name);
}
