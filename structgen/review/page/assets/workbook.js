// A table as an Excel workbook of one sheet. Unlike CSV it opens the same in every locale, and
// keeps the zeros of an id. A text is always a string, and so never a formula.

const MOST_IN_CELL = 32_767;
const OPEN_XML = "http://schemas.openxmlformats.org";
const DAY_ZERO = Date.UTC(1899, 11, 30);

/** The parts of the file, or a `refusal` if Excel could not hold the table. */
function workbookOf(columns, rows) {
  for (const [index, row] of rows.entries()) {
    const at = row.findIndex((value) => cellText(value).length > MOST_IN_CELL);
    if (at >= 0) {
      const cell = `“${columns[at].name}” in record ${index + 1}`;
      return {
        refusal: `${cell} is too long for a cell in Excel. Take the CSV, or run structgen export.`,
      };
    }
  }
  const header = columns.map(({ name }) => sheetCell(name));
  const lines = rows.map((row) => row.map((value, at) => sheetCell(value, columns[at].kind)));
  const data = [header, ...lines].map((cells) => `<row>${cells.join("")}</row>`).join("");

  const main = `xmlns="${OPEN_XML}/spreadsheetml/2006/main"`;
  const links = `${OPEN_XML}/officeDocument/2006/relationships`;
  const link = ([type, path]) =>
    `<Relationship Id="${type}" Type="${links}/${type}" Target="${path}"/>`;
  const linked = (...all) =>
    `<Relationships xmlns="${OPEN_XML}/package/2006/relationships">${all.map(link).join("")}</Relationships>`;
  const typed = (name, type) =>
    `<Override PartName="/xl/${name}.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.${type}+xml"/>`;
  const files = {
    "[Content_Types].xml": `<Types xmlns="${OPEN_XML}/package/2006/content-types">
      <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
      ${typed("workbook", "sheet.main")}${typed("sheet", "worksheet")}${typed("styles", "styles")}</Types>`,
    "_rels/.rels": linked(["officeDocument", "xl/workbook.xml"]),
    "xl/_rels/workbook.xml.rels": linked(["worksheet", "sheet.xml"], ["styles", "styles.xml"]),
    "xl/workbook.xml": `<workbook ${main} xmlns:r="${links}"><bookViews><workbookView/></bookViews>
      <sheets><sheet name="documents" sheetId="1" r:id="worksheet"/></sheets></workbook>`,
    "xl/styles.xml": `<styleSheet ${main}>
      <numFmts><numFmt numFmtId="164" formatCode="yyyy-mm-dd"/></numFmts>
      <fonts><font><sz val="11"/><name val="Calibri"/></font></fonts>
      <fills><fill><patternFill patternType="none"/></fill></fills><borders><border/></borders>
      <cellStyleXfs><xf/></cellStyleXfs>
      <cellXfs><xf/><xf numFmtId="49" applyNumberFormat="1"/><xf numFmtId="164" applyNumberFormat="1"/></cellXfs>
      <cellStyles><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`,
    "xl/sheet.xml": `<worksheet ${main}><sheetViews><sheetView workbookViewId="0">
      <pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/></sheetView></sheetViews>
      <sheetFormatPr defaultColWidth="16" defaultRowHeight="15"/><sheetData>${data}</sheetData></worksheet>`,
  };
  return { parts: zipped(files) };
}

/** Typed where a spreadsheet holds the value unchanged, and text where it does not. */
function sheetCell(value, kind) {
  if (value === null) return "<c/>";
  if (typeof value === "boolean") return `<c t="b"><v>${Number(value)}</v></c>`;
  const text = cellText(value);
  const bare = (value instanceof JsonNumber || kind === "exact") && bareDecimal(text);
  if (bare && bare.length < 30 && bare.replace(/^[-0.]+|\./g, "").length <= 15)
    return `<c><v>${bare}</v></c>`;
  // Excel has a 29 February in 1900, and no earlier year.
  const days =
    kind === "date" && /^\d{4}-\d\d-\d\d$/.test(text) && (Date.parse(text) - DAY_ZERO) / 864e5;
  if (days > 60) return `<c s="2"><v>${days}</v></c>`;
  const code = (found) => found.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0");
  const escaped = text
    .replace(
      /[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]|_(?=x[\da-f]{1,4}[_\0-\x1f])/gi,
      (it) => `_x${code(it)}_`,
    )
    .replace(/[<>&\r]/g, (it) => `&#x${code(it)};`);
  return `<c s="1" t="inlineStr"><is><t xml:space="preserve">${escaped}</t></is></c>`;
}
