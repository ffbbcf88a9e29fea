// Fills generated/: the bindings of the component, and their types with the comments of the WIT.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";

const COMPONENT = "../wasmtime/peerage.wasm";
const OPTIONS = ["--name=peerage", "--instantiation=async", "--quiet"];

/** @param {string[]} words */
function jco(...words) {
  execFileSync("jco", [...words, ...OPTIONS], { stdio: "inherit" });
}

/** @param {string} file @param {[RegExp, string][]} edits */
function edit(file, edits) {
  let text = readFileSync(file, "utf8");
  for (const [pattern, replacement] of edits) {
    if (text.search(pattern) < 0) throw new Error(`${file} has no ${pattern}; has jco changed?`);
    text = text.replaceAll(pattern, replacement);
  }
  writeFileSync(file, text);
}

function generateBindings() {
  jco("transpile", COMPONENT, "--out-dir=generated", "--no-nodejs-compat");
  cpSync(COMPONENT, "generated/peerage.wasm");
  edit("generated/peerage.js", [
    // jco catches the TypeError where there is no such function, as in Node 22. V8 parses all the
    // bindings again to word each one, which costs an instance 0.7 s.
    [/^(\s*WebAssembly\.promising)\(/gm, "$1?.("],
    // Deno would ask for leave to read it.
    [/globalThis\?\.process\?\.env\?\.JCO_DEBUG/g, "false"],
    // Bundlers follow jco's own loader, which is never used.
    [/await import\("node:fs\/promises"\)/g, "undefined"],
    [/^\s*getCoreModule \|\|= .*$/gm, ""],
  ]);
}

/** A component has no comments, so the types come from the WIT. */
function generateTypes() {
  const folder = mkdtempSync(join(tmpdir(), "peerage-wit-"));
  try {
    cpSync("../../wit/v2", folder, { recursive: true });
    cpSync("../../wit", join(folder, "deps/core"), { recursive: true });
    jco("types", folder, "--out-dir", join(folder, "types"));
    cpSync(join(folder, "types/interfaces"), "generated/interfaces", { recursive: true });
  } finally {
    rmSync(folder, { recursive: true });
  }
  // Only TypeScript's `dom` library declares WebAssembly.
  edit("generated/peerage.d.ts", [[/(typeof )?WebAssembly(\.\w+)?(?=[,;)>]| \|)/g, "object"]]);
}

function generateIndexOfTypes() {
  const exports = readdirSync("generated/interfaces").map((file) => {
    const text = readFileSync(`generated/interfaces/${file}`, "utf8");
    const declared = text.matchAll(/^export (?:interface|class|type) (\w+)\b(?! = import\()/gm);
    const names = Array.from(declared, ([, name]) => name).join(", ");
    return `export type { ${names} } from "./interfaces/${file.replace(".d.ts", ".js")}";\n`;
  });
  const library = '/// <reference lib="esnext.disposable" />\n';
  writeFileSync("generated/types.d.ts", library + exports.join(""));
}

/** @param {string} name */
const camel = (name) => name.replace(/-(.)/g, (_, letter) => letter.toUpperCase());

/** Reads `a: t, b: t` or `a(t), b`. @param {string} list @param {(name: string) => string} spell */
function members(list, spell) {
  const entries = list.split(",").flatMap((entry) => entry.trim() || []);
  const pairs = entries.map((entry) => entry.split(/:\s*|[()]/));
  return Object.fromEntries(pairs.map(([name, type = ""]) => [spell(name), type]));
}

/** The WIT's types, and its functions by `RESOURCE.FUNCTION` or `INTERFACE.FUNCTION`. */
function generateSignatures() {
  const files = readdirSync("../../wit", { recursive: true, encoding: "utf8" });
  /** @type {Record<string, object>[]} */
  const [types, functions] = [{}, {}];
  for (const file of files.filter((file) => file.endsWith(".wit")).sort()) {
    const text = readFileSync(`../../wit/${file}`, "utf8").replace(/\/\/.*|%/g, "");
    for (const [, kind, name, list] of text.matchAll(/(record|variant|enum) (\S+) {(.*?)}/gs))
      types[name] = { kind, members: members(list, kind === "record" ? camel : String) };
    const owner = /resource (\w+)/.exec(text)?.[1] ?? basename(file, ".wit");
    const signature = /([\w-]+): (?:static )?func\((.*?)\)(?: -> (?:result<([^,]*),)?(.*?))?;/gs;
    for (const [, name, list, success, result = "_"] of text.matchAll(signature)) {
      const parameters = members(list, camel);
      functions[`${owner}.${name}`] = { name: camel(name), parameters, result: success ?? result };
    }
  }
  const [ofTypes, ofFunctions] = [types, functions].map((it) => JSON.stringify(it));
  writeFileSync(
    "generated/signatures.js",
    `export const types = ${ofTypes};\nexport const functions = ${ofFunctions};\n`,
  );
  writeFileSync(
    "generated/signatures.d.ts",
    "export const types: Record<string, { kind: string; members: Record<string, string> }>;\n" +
      "export const functions: Record<string, { name: string; parameters: Record<string, string>; result: string }>;\n",
  );
}

rmSync("generated", { recursive: true, force: true });
generateBindings();
generateTypes();
generateIndexOfTypes();
generateSignatures();
