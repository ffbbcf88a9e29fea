// Checks `FileStore` in the folder that it is given. It prints nothing unless a check fails.
import assert from "node:assert/strict";
import { appendFileSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";

import { MemoryStore } from "peerage";
import { FileStore } from "peerage/node";

const folder = process.argv[2];
const file = join(folder, "records.jsonl");
const everything = { start: "", end: "~", limit: 1000, reverse: false };
const model = new MemoryStore();
let [store, seed] = [new FileStore(folder), 1];
const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
const key = () => `k${random(30)}`;
const change = () => ({ key: key(), value: random(4) ? "é\n".repeat(random(9000)) : undefined });

for (let round = 0; round < 200; round++) {
  const changes = [change(), change()];
  [store, model].forEach((it) => it.commit(changes));
  const range = { start: key(), end: key(), limit: random(8), reverse: random(2) > 0 };
  assert.deepEqual(store.scan(range), model.scan(range));
  const keys = [key(), key()];
  assert.deepEqual(store.fetch(keys), model.fetch(keys));
}
assert.ok(statSync(file).size < 3 << 20, "the file only grows");
assert.throws(() => new FileStore(folder), /in use/);

for (const torn of ['[["k1","half', "\0\0\0\n"]) {
  store.close();
  appendFileSync(file, torn);
  store = new FileStore(folder);
  assert.deepEqual(store.scan(everything), model.scan(everything));
  [store, model].forEach((it) => it.commit([{ key: "later", value: torn }]));
}
store.close();
assert.throws(() => store.fetch(["later"]), /closed/);

const whole = readFileSync(file, "utf8");
writeFileSync(file, whole.replace("\n[[", "\n#["));
assert.throws(() => new FileStore(folder), /damaged at byte/);
writeFileSync(file, whole.replace('"version":1', '"version":2'));
assert.throws(() => new FileStore(folder), /no store of this release/);
