// jco calls `WebAssembly.promising` on each export, drops the result, and catches the TypeError where
// there is no such function, as in Node 22. V8 parses all the bindings again to word each of those
// errors, which made one instance cost 0.7 s.
import { readFile, writeFile } from "node:fs/promises";

const file = new URL("generated/peerage.js", import.meta.url);
const code = await readFile(file, "utf8");
await writeFile(file, code.replaceAll(/^(\s*WebAssembly\.promising)\(/gm, "$1?.("));
