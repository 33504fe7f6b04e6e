// Fails unless a file follows speedscope's schema. Usage: node speedscope_check.mjs FILE
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const Ajv = require("ajv").default;
const schema = require("speedscope/dist/release/file-format-schema.json");
const validate = new Ajv({ strict: false }).compile(schema);
if (!validate(JSON.parse(readFileSync(process.argv[2], "utf8")))) {
  throw new Error(JSON.stringify(validate.errors));
}
