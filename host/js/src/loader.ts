/** Compiles one of the package's `generated/*.wasm` files, by its name, to a `WebAssembly.Module`. */
export type Loader = (file: string) => Promise<object>;

/** Spelt out, so that a bundler copies these files and no others. */
const FILES: Record<string, () => URL> = {
  "peerage.core.wasm": () => new URL("../generated/peerage.core.wasm", import.meta.url),
  "peerage.core2.wasm": () => new URL("../generated/peerage.core2.wasm", import.meta.url),
  "peerage.core3.wasm": () => new URL("../generated/peerage.core3.wasm", import.meta.url),
};

const compiled = new Map<string, Promise<object>>();

async function compile(url: URL): Promise<object> {
  if (url.protocol === "file:") {
    // In a variable, so that a bundler for the browser leaves it alone.
    const files = "node:fs/promises";
    const { readFile } = (await import(
      /* @vite-ignore */ files
    )) as typeof import("node:fs/promises");
    return WebAssembly.compile(await readFile(url));
  }
  const response = await fetch(url);
  if (!response.ok) throw new Error(`status ${response.status}`);
  return WebAssembly.compile(await response.arrayBuffer());
}

/** Finds the files where the package, or a bundler that follows `import.meta.url`, has put them. */
export function besideThisFile(file: string): Promise<object> {
  const load = async () => {
    try {
      return await compile(FILES[file]());
    } catch (cause) {
      compiled.delete(file);
      const remedy = "in a bundle, pass Peerage.create a loader";
      throw new Error(`${file} did not load (${cause}); ${remedy}`, { cause });
    }
  };
  const module = compiled.get(file) ?? load();
  compiled.set(file, module);
  return module;
}
