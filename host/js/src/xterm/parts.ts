// What the adapter uses of xterm.js and node-pty, so that the package depends on neither.

export interface Subscription {
  dispose(): void;
}

type Source<T> = (listener: (value: T) => void) => Subscription;

export interface Cell {
  getWidth(): number;
  getChars(): string;
  getFgColor(): number;
  getBgColor(): number;
  isFgRGB(): boolean;
  isBgRGB(): boolean;
  isFgPalette(): boolean;
  isBgPalette(): boolean;
  isBold(): number;
  isDim(): number;
  isItalic(): number;
  isUnderline(): number;
  isBlink(): number;
  isInverse(): number;
  isInvisible(): number;
  isStrikethrough(): number;
}

export interface Line {
  readonly isWrapped: boolean;
  getCell(column: number): Cell | undefined;
  translateToString(trimRight?: boolean): string;
}

export interface Buffer {
  readonly type: "normal" | "alternate";
  readonly cursorX: number;
  readonly cursorY: number;
  readonly baseY: number;
  readonly viewportY: number;
  getLine(row: number): Line | undefined;
}

interface Sequence {
  prefix?: string;
  intermediates?: string;
  final: string;
}

/** A `Terminal` of `@xterm/headless` or `@xterm/xterm`, made with `allowProposedApi`. */
export interface Xterm {
  readonly cols: number;
  readonly rows: number;
  readonly buffer: { readonly active: Buffer };
  readonly modes: {
    readonly bracketedPasteMode: boolean;
    readonly synchronizedOutputMode?: boolean;
  };
  readonly parser: {
    registerCsiHandler(
      id: Sequence,
      handle: (values: (number | number[])[]) => boolean,
    ): Subscription;
    registerEscHandler(id: Sequence, handle: () => boolean): Subscription;
  };
  onData: Source<string>;
  onResize: Source<{ cols: number; rows: number }>;
  onTitleChange: Source<string>;
  write(data: string, parsed?: () => void): void;
}

/** What `spawn` of node-pty gives. */
export interface Pty {
  readonly pid: number;
  onData: Source<string>;
  onExit: Source<{ exitCode: number; signal?: number }>;
  write(data: string): void;
  resize(columns: number, rows: number): void;
}
