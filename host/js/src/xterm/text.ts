// The rows of an xterm.js buffer, as the component reads them.
import { createHash } from "node:crypto";

import type { ReadOrder, TerminalText } from "../index.js";
import type { Cell, Line, Xterm } from "./parts.js";

const ATTRIBUTES = [
  ["isBold", 1],
  ["isDim", 2],
  ["isItalic", 3],
  ["isUnderline", 4],
  ["isBlink", 5],
  ["isInverse", 7],
  ["isInvisible", 8],
  ["isStrikethrough", 9],
] as const;
const PLAIN = "\x1b[0m";

function colour(code: number, isRgb: boolean, isPalette: boolean, value: number): number[] {
  if (isRgb) return [code, 2, value >> 16, (value >> 8) & 255, value & 255];
  return isPalette ? [code, 5, value] : [];
}

function sgr(cell: Cell): string {
  const attributes = ATTRIBUTES.filter(([has]) => cell[has]()).map(([, code]) => code);
  const foreground = colour(38, cell.isFgRGB(), cell.isFgPalette(), cell.getFgColor());
  const background = colour(48, cell.isBgRGB(), cell.isBgPalette(), cell.getBgColor());
  return `\x1b[${[0, ...attributes, ...foreground, ...background].join(";")}m`;
}

function styled(line: Line | undefined, columns: number): string {
  let [text, style] = ["", PLAIN];
  for (let column = 0; column < columns; column++) {
    const cell = line?.getCell(column);
    // The second half of a wide character has no width.
    if (!cell?.getWidth()) continue;
    const next = sgr(cell);
    text += (next === style ? "" : next) + (cell.getChars() || " ");
    style = next;
  }
  return style === PLAIN ? text.replace(/ +$/, "") : text + PLAIN;
}

function linesOf(terminal: Xterm, first: number, end: number): (Line | undefined)[] {
  return Array.from({ length: end - first }, (_, row) =>
    terminal.buffer.active.getLine(first + row),
  );
}

function liveLines(terminal: Xterm): (Line | undefined)[] {
  const { baseY } = terminal.buffer.active;
  return linesOf(terminal, baseY, baseY + terminal.rows);
}

/** The live screen with its styles, whatever a person has scrolled to. */
export function ansi(terminal: Xterm): string {
  return liveLines(terminal)
    .map((line) => styled(line, terminal.cols))
    .join("\n");
}

/** All that a write must find unchanged. Numbers and symbols off the cursor's row are animated. */
export function digest(terminal: Xterm, isCursorVisible: boolean): string {
  const { cursorX, cursorY, type } = terminal.buffer.active;
  const rows = liveLines(terminal).map((line, row) => {
    const text = line?.translateToString().trimEnd() ?? "";
    if (isCursorVisible && row === cursorY) return [cursorX, text];
    return text.match(/[\p{L}\p{N}]+/gu)?.filter((word) => !/\p{N}/u.test(word)) ?? [];
  });
  return createHash("sha256")
    .update(JSON.stringify([terminal.cols, type, rows]))
    .digest("base64");
}

export function read(terminal: Xterm, { source, lines }: ReadOrder): TerminalText {
  const { baseY, viewportY, type } = terminal.buffer.active;
  const top = source === "visible" ? viewportY : baseY;
  const rows: string[] = [];
  for (const line of linesOf(
    terminal,
    source.startsWith("recent") ? 0 : top,
    top + terminal.rows,
  )) {
    const continues = source === "recent-unwrapped" && line?.isWrapped;
    rows.push(((continues && rows.pop()) || "") + (line?.translateToString(true) ?? ""));
  }
  const all = rows.map((row) => row.trimEnd());
  while (all.at(-1) === "") all.pop();
  const first = Math.max(all.length - lines, 0);
  const text = all.slice(first).join("\n");
  return { text, more: first > 0, alternate: type === "alternate", limits: [] };
}
