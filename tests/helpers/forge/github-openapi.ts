// Holds the fake GitHub to GitHub's OpenAPI description. `npm run github-openapi` extracts the part that is used here.
import { readFileSync } from "node:fs"
import { Ajv } from "ajv"

/** A `JSON.parse` reviver that adapts OpenAPI's schemas to Ajv, and makes a misspelt optional property invalid. */
function adaptSchema(_key, node) {
  // Ajv accepts `nullable` only beside `type`.
  if (node?.nullable && node.allOf) return { anyOf: [{ type: "null" }, { allOf: node.allOf }] }
  return node?.type === "object" && node.properties ? { additionalProperties: false, ...node } : node
}

const { operations, components } = JSON.parse(
  readFileSync(new URL("../../fixtures/github-openapi.json", import.meta.url), "utf8"),
  adaptSchema,
)

/** The description omits these statuses from most operations, although any of them can return one. */
const COMMON_ERROR_STATUSES = [401, 403, 404]
const EMPTY_VALUES = { string: "", integer: 0, number: 0, boolean: false, array: [], object: {} }

const ajv = new Ajv({ strict: false, validateSchema: false, inlineRefs: false, code: { optimize: false } })
for (const [name, schema] of Object.entries(components.schemas)) ajv.addSchema(schema, `#/components/schemas/${name}`)

const resolveSchema = (schema) => (schema.$ref ? components.schemas[schema.$ref.split("/").at(-1)] : schema)
const getJsonSchema = (bodyDescription) => bodyDescription?.content?.["application/json"].schema

function assertValid(schema, value, label) {
  if (!ajv.validate(schema, value)) throw new Error(`${label} is invalid: ${JSON.stringify(ajv.errors)}`)
}

/** Returns `value` with an empty value for each required property that it lacks. */
function addRequiredProperties(schemaOrReference, value) {
  const schema = resolveSchema(schemaOrReference)
  if (value === undefined) return schema.enum?.[0] ?? addRequiredProperties(schema, EMPTY_VALUES[schema.type] ?? null)
  if (Array.isArray(value)) return value.map((item) => addRequiredProperties(schema.items ?? {}, item))
  if (!schema.properties || typeof value !== "object" || value === null) return value
  const keys = [...(schema.required ?? []), ...Object.keys(value)]
  return Object.fromEntries(keys.map((key) => [key, addRequiredProperties(schema.properties[key] ?? {}, value[key])]))
}

function findOperation(method, path) {
  const isMatch = (route) => new RegExp(`^${route.replace(/\{\w+\}/g, "[^/]+")}$`).test(`${method} ${path}`)
  const route = Object.keys(operations).find(isMatch)
  if (!route) throw new Error(`${method} ${path} is not among the extracted operations.`)
  return operations[route]
}

/** Throws unless the description allows the request. `path` is relative to the repository. */
export function validateRequest({ method, path, url, body }) {
  const { parameters, requestBody } = findOperation(method, path)
  for (const [name, text] of url.searchParams) {
    const schema = parameters.find((parameter) => parameter.in === "query" && parameter.name === name)?.schema
    if (!schema) throw new Error(`${method} ${path} has no query parameter ${name}.`)
    assertValid(schema, schema.type === "integer" ? Number(text) : text, `The query parameter ${name}`)
  }
  if (requestBody) assertValid(getJsonSchema(requestBody), body, `The body of ${method} ${path}`)
}

/** Returns `response` with all required properties. Throws unless the description allows it for the request. */
export function completeResponse({ method, path }, response) {
  const { status } = response
  const schema =
    getJsonSchema(findOperation(method, path).responses[status]) ??
    (COMMON_ERROR_STATUSES.includes(status) && components.schemas["basic-error"])
  if (!schema) throw new Error(`${method} ${path} has no response with status ${status}.`)
  const body = addRequiredProperties(schema, JSON.parse(JSON.stringify(response.body)))
  assertValid(schema, body, `The response to ${method} ${path}`)
  return { ...response, body }
}
