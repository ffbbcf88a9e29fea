/** Selected text, as it goes into a message. */

interface Position {
  line: number;
  character: number;
}

/** Positions count from 0, as the editor's do. */
export interface Excerpt {
  start: Position;
  end: Position;
  text: string;
}

/** Each excerpt in the file's order, with its lines, in a fence that it cannot close. */
export function quotation(file: string, language: string, excerpts: Excerpt[]): string {
  const quote = ({ start, end, text }: Excerpt) => {
    const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
    const fence = "`".repeat(longest + 1);
    const lines = `${start.line + 1}-${end.line + (end.character > 0 ? 1 : 0)}`;
    return `${file}:${lines}\n${fence}${language}\n${text.replace(/\r?\n$/, "")}\n${fence}`;
  };
  return excerpts
    .filter(({ text }) => text)
    .sort(
      (one, other) =>
        one.start.line - other.start.line || one.start.character - other.start.character,
    )
    .map(quote)
    .join("\n");
}
