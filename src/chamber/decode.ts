/** Windows-1252 differs from Latin-1 only in 0x80 to 0x9f. Some Node releases decode it as Latin-1, so we map those ourselves. */
const WINDOWS_1252 = "€\u0081‚ƒ„…†‡ˆ‰Š‹Œ\u008dŽ\u008f\u0090‘’“”•–—˜™š›œ\u009džŸ";

/** Text as people save it: UTF-8, UTF-16 with a BOM or Windows-1252, with any line ending. */
export function decodeText(bytes: Buffer): string {
  return decodeCharacters(bytes)
    .replace(/^\ufeff+/, "")
    .replace(/\r\n?/g, "\n");
}

function decodeCharacters(bytes: Buffer): string {
  const pairs = bytes.subarray(0, bytes.length - (bytes.length % 2));
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return pairs.toString("utf16le");
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return Buffer.from(pairs).swap16().toString("utf16le");
  const text = bytes.toString("utf8");
  if (text.startsWith("\ufeff") || !text.includes("\ufffd") || Buffer.from(text).equals(bytes)) return text;
  return bytes
    .toString("latin1")
    .replace(/[\u0080-\u009f]/g, (character) => WINDOWS_1252.charAt(character.charCodeAt(0) - 0x80));
}
