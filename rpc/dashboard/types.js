// Writes the types of the HTTP API, from the OpenAPI document of the Go source
// beside it. With --check it writes nothing, and fails if they are stale.
import { execFileSync } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { compile } from "json-schema-to-typescript";

const path = "src/api/schemas.ts";

const text = execFileSync("go", ["run", "../../internal/openapi"], { stdio: ["ignore", "pipe", "inherit"] });
// Only the reference is kept: one with a description of its own would become a second, numbered type.
const { schemas } = JSON.parse(text, (_, value) =>
  value?.$ref ? { $ref: value.$ref.replace("components/schemas", "$defs") } : value,
).components;
const properties = Object.fromEntries(Object.keys(schemas).map((name) => [name, { $ref: `#/$defs/${name}` }]));
const types = await compile({ type: "object", properties, additionalProperties: false, $defs: schemas }, "Schemas", {
  bannerComment: "// Code generated from the OpenAPI document by make dashboard. DO NOT EDIT.",
});

if (!process.argv.includes("--check")) {
  await writeFile(path, types);
} else if (types !== (await readFile(path, "utf8"))) {
  console.error(`${path} is stale: run "make dashboard" and commit the result`);
  process.exitCode = 1;
}
