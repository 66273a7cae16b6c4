/** Returns the YAML mapping `value` with keys in kebab case (`Code_Refs` becomes `code-refs`); `{}` for a scalar. */
export function normalizeMapping(value: unknown): Record<string, unknown> {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : []
  return Object.fromEntries(entries.map(([key, field]) => [key.trim().toLowerCase().replace(/[_ ]/g, "-"), field]))
}

/** Returns a YAML string or number as trimmed text, and "" for any other `value`. */
export function coerceToText(value: unknown): string {
  return typeof value === "string" || typeof value === "number" ? String(value).trim() : ""
}

/** Returns the non-empty items of a YAML list. A single value counts as one item, and a missing value as none. */
export function coerceToList(value: unknown): unknown[] {
  return [value].flat().filter((item) => (item ?? "") !== "")
}
