// Repairs the harmless mistakes that models make in tool arguments, each of which would cost another model request.
import { z } from "zod"

function parseJsonText(value: unknown): unknown {
  if (typeof value !== "string") return value
  try {
    return JSON.parse(value)
  } catch {
    // Validation reports the wrong type.
    return value
  }
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value)
}

function toEnumKey(value: unknown): string {
  return String(value).trim().toLowerCase().replace(/[\s-]/g, "_")
}

/** Omits null, which models send for an absent argument, and 0 or "" where an optional argument cannot be that. */
function coerceOptional(schema: z.core.$ZodType, value: unknown): unknown {
  const coerced = coerceArguments(schema, value)
  const isPlaceholder = !coerced && !z.safeParse(schema, coerced).success
  return isPlaceholder ? undefined : coerced
}

function coerceObject({ shape }: z.ZodObject, value: unknown): unknown {
  if (!isRecord(value)) return value
  const entries = Object.entries(value).map(([key, property]) => {
    return [key, Object.hasOwn(shape, key) ? coerceArguments(shape[key], property) : (property ?? undefined)]
  })
  return Object.fromEntries(entries.filter(([, property]) => property !== undefined))
}

/**
 * Returns `value` converted towards `schema`: arrays, objects and numbers sent as JSON text are parsed, enum members
 * are matched in any letter case, and placeholders for optional arguments are dropped. The result is not validated.
 */
export function coerceArguments(schema: z.core.$ZodType, value: unknown): unknown {
  if (schema instanceof z.ZodOptional) return coerceOptional(schema.unwrap(), value)
  if (schema instanceof z.ZodObject) return coerceObject(schema, parseJsonText(value))
  if (schema instanceof z.ZodNumber) return parseJsonText(value)
  if (schema instanceof z.ZodEnum)
    return schema.options.find((option) => toEnumKey(option) === toEnumKey(value)) ?? value
  if (!(schema instanceof z.ZodArray)) return value
  const parsed = parseJsonText(value)
  const items = isRecord(parsed) ? [parsed] : parsed
  return Array.isArray(items) ? items.map((item) => coerceArguments(schema.element, item)) : value
}
