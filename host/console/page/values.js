// Values of each type as a user reads and types them.

import { formatValue, hex } from "./core.js";

const SHOWN_BYTES = 24;

export const HINTS = {
  int: "42 or 0x2A",
  float: "2.5e-3",
  text: "any text",
  words: "hexadecimal words: 00FF 1A2B",
  bytes: "hexadecimal bytes: 0A FF",
};

const hexBytes = (base64) => Array.from(atob(base64), (byte) => hex(byte.charCodeAt(0), 2)).join(" ");

/** A value in short, for display. */
export function showValue(type, value) {
  if (type !== "bytes" || value === undefined) return formatValue(value);
  const count = Math.floor((value.length * 3) / 4) - (value.slice(-2).split("=").length - 1);
  return `${count} bytes${count ? ": " : ""}${hexBytes(value.slice(0, (SHOWN_BYTES / 3) * 4))}${count > SHOWN_BYTES ? " …" : ""}`;
}

/** A value in full, as `parseValue` reads it. */
export function editValue(type, value) {
  if (type === "bytes") return hexBytes(value);
  if (type === "words") return value.map((word) => hex(word, 4)).join(" ");
  return String(value);
}

/** The JSON of what was typed. Throws an Error that says what the type takes. */
export function parseValue(type, typed) {
  const text = typed.trim();
  const check = (fits, given) => {
    if (!fits) throw new Error(`"${formatValue(given)}" is not of the type ${type}; write it like ${HINTS[type]}`);
  };
  const list = (pattern) => (text.match(/[^\s,]+/g) ?? []).map((item) => (check(pattern.test(item), item), parseInt(item, 16)));
  switch (type) {
    case "bool":
      return text === "true";
    case "int": {
      check(/^[-+]?(\d+|0x[\da-f]+)$/i.test(text), text);
      const integer = BigInt(text.replace(/^[-+]/, "")) * (text.startsWith("-") ? -1n : 1n);
      return Number.isSafeInteger(Number(integer)) ? Number(integer) : String(integer);
    }
    case "float":
      if (/^(NaN|-?Infinity)$/.test(text)) return text;
      check(text !== "" && Number.isFinite(Number(text)), text);
      return Number(text);
    case "words":
      return list(/^(0x)?[\da-f]{1,4}$/i);
    case "bytes":
      return btoa(list(/^(0x)?[\da-f]{1,2}$/i).map((byte) => String.fromCharCode(byte)).join(""));
    case "text":
      return typed;
    default:
      return null;
  }
}
