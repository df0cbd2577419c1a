// Texts as the parts of a ZIP file, without compression.

function zipped(files) {
  const numbers = (...all) => Uint32Array.from(all); // little-endian, as on all that runs a browser
  const [parts, directory] = [[], []];
  const sizeOf = (all) => all.reduce((sum, part) => sum + part.byteLength, 0);
  for (const file of Object.entries(files)) {
    const [name, content] = file.map((text) => new TextEncoder().encode(text));
    // The version needed, flags, method, time, date, checksum, two sizes, and the name's length.
    const header = [
      Uint16Array.of(20, 0, 0, 0, 33),
      numbers(crc32(content), content.length, content.length, name.length),
    ];
    const place = [new Uint8Array(10), numbers(sizeOf(parts))];
    directory.push(numbers(0x02014b50), Uint16Array.of(20), ...header, ...place, name);
    parts.push(numbers(0x04034b50), ...header, name, content);
  }
  const count = Object.keys(files).length;
  const end = [Uint16Array.of(0, 0, count, count), numbers(sizeOf(directory), sizeOf(parts))];
  return [...parts, ...directory, numbers(0x06054b50), ...end, Uint16Array.of(0)];
}

function crc32(bytes) {
  const steps = Int32Array.from({ length: 256 }, (_, sum) => {
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
    return sum;
  });
  return ~bytes.reduce((sum, byte) => steps[(sum ^ byte) & 255] ^ (sum >>> 8), -1);
}
