// Prints, as one JSON object, the schema that TypeBox gives each shape. The argument is a node_modules folder.
import { pathToFileURL } from "node:url";

const { Type: T } = await import(pathToFileURL(`${process.argv[2]}/typebox/build/index.mjs`));

// Pi's extensions write string enums like this, because not every provider takes a union of literals.
const strings = (values, options = {}) => T.Unsafe({ type: "string", enum: values, ...options });
const point = T.Object({ x: T.Number() });

const shapes = {
  string: { a: T.String() },
  number: { a: T.Number() },
  integer: { a: T.Integer() },
  unsigned: { a: T.Integer({ minimum: 0 }) },
  byte: { a: T.Integer({ minimum: 0, maximum: 255 }) },
  boolean: { a: T.Boolean() },
  path: { a: T.String() },
  any: { a: T.Unknown() },
  empty: {},
  optional: { a: T.Optional(T.String()), b: T.Boolean() },
  declaration_order: { z: T.Boolean(), m: T.Boolean(), a: T.Boolean() },
  keyword_names: { title: T.String(), format: T.Integer(), type: T.Boolean(), description: T.String() },
  renamed: { topK: T.Number() },
  described: { a: T.String({ description: "Wrapped over two lines." }) },
  defaults: { a: T.Optional(T.Integer({ default: 5 })), b: T.Optional(T.String({ default: "x" })) },
  bounds: { a: T.Integer({ minimum: 1, maximum: 5 }) },
  lengths: { a: T.String({ minLength: 1, maxLength: 9 }) },
  pattern: { a: T.String({ pattern: "^a+$" }) },
  list: { a: T.Array(T.String(), { minItems: 1 }) },
  set: { a: T.Array(T.String(), { uniqueItems: true }) },
  matrix: { a: T.Array(T.Array(T.Number())) },
  nullable_items: { a: T.Array(T.Union([T.String(), T.Null()])) },
  tuple: { a: T.Tuple([T.String(), T.Number()]) },
  map: { a: T.Record(T.String(), T.Number()) },
  map_by_integer: { a: T.Record(T.Integer(), T.String()) },
  nested: { a: point, b: T.Array(point) },
  optional_nested: { a: T.Optional(point) },
  flattened: { x: T.Number() },
  closed: { a: T.Object({ x: T.Number() }, { additionalProperties: false }) },
  unit_enum: { a: strings(["red", "green"]) },
  optional_enum: { a: T.Optional(strings(["red", "green"])) },
  default_enum: { a: T.Optional(strings(["red", "green"], { default: "green" })) },
  documented_enum: { a: strings(["Fast", "Usual", "Slow"], { description: "- Fast: Cuts corners.\n- Slow: Checks all." }) },
  untagged_union: { a: T.Union([T.String(), T.Number()]) },
  tagged_union: { a: T.Union([T.Object({ kind: T.Literal("Stop") }), T.Object({ to: T.String(), kind: T.Literal("Go") }, { required: ["kind", "to"] })]) },
};

const lines = Object.entries(shapes).map(([name, fields]) => `"${name}":${JSON.stringify(T.Object(fields))}`);
console.log(`{\n${lines.join(",\n")}\n}`);
