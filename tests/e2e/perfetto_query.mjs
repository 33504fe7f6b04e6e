// Runs SQL on a trace with Perfetto's WebAssembly trace processor, and prints each text cell on a
// line of its own. Usage: node perfetto_query.mjs ENGINE_FOLDER TRACE QUERY
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import vm from "node:vm";

const [engineFolder, tracePath, query] = process.argv.slice(2);
const APPEND = 1, FINALIZE = 2, QUERY = 3;

/** @param {number} value */
function varint(value) {
  const bytes = [];
  for (; value >= 128; value >>>= 7) bytes.push((value & 127) | 128);
  return Buffer.from([...bytes, value]);
}

/** @param {number} id @param {number | Buffer} value */
function field(id, value) {
  if (typeof value === "number") return Buffer.concat([varint(id << 3), varint(value)]);
  return Buffer.concat([varint((id << 3) | 2), varint(value.length), value]);
}

/**
 * The length-prefixed fields at a path of field numbers.
 * @param {Buffer} message @param {number[]} path @returns {Buffer[]}
 */
function select(message, [wanted, ...rest]) {
  if (wanted === undefined) return [message];
  const found = [];
  let at = 0;
  const take = () => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      value += (message[at] & 127) * scale;
      if (message[at++] < 128) return value;
    }
  };
  while (at < message.length) {
    const key = take(), value = take();
    if ((key & 7) !== 2) continue;
    if (key >> 3 === wanted) found.push(...select(message.subarray(at, at + value), rest));
    at += value;
  }
  return found;
}

// The engine expects a web worker.
const worker = vm.createContext({
  console: { ...console, log: console.error },
  performance, TextDecoder, setTimeout, crypto: (await import("node:crypto")).webcrypto,
  location: { href: "file:///" },
  importScripts() {},
  XMLHttpRequest: class {
    open() {}
    send() {
      this.response = readFileSync(join(engineFolder, "trace_processor.wasm"));
    }
  },
});
worker.self = worker;
vm.runInContext(readFileSync(join(engineFolder, "engine_bundle.js"), "utf8"), worker);

/** @type {Buffer[]} */
const replies = [];
const port = {
  postMessage: (/** @type {Uint8Array} */ bytes) => replies.push(Buffer.from(bytes)),
  onmessage: (/** @type {{data: Uint8Array}} */ event) => void event,
};
worker.onmessage({ data: port });
// It finishes starting in promise jobs, which all run before any timer.
await sleep(50);

const WorkerBytes = vm.runInContext("Uint8Array", worker);
/** @type {[number, ...Buffer[]][]} */
const requests = [
  [APPEND, field(101, readFileSync(tracePath))],
  [FINALIZE],
  [QUERY, field(103, field(1, Buffer.from(query)))],
];
requests.forEach(([method, ...body], sequence) => {
  const request = field(1, Buffer.concat([field(1, sequence), field(2, method), ...body]));
  port.onmessage({ data: WorkerBytes.from(request) });
});

const stream = Buffer.concat(replies);
for (const error of [...select(stream, [1, 201, 2]), ...select(stream, [1, 203, 2])]) {
  if (error.length) throw new Error(error.toString());
}
for (const cells of select(stream, [1, 203, 3, 5])) {
  process.stdout.write(cells.toString().replaceAll("\0", "\n"));
}
