import stringWidth from "string-width"

/** Returns one line for each of `rows`, with left-aligned columns that are two spaces apart. */
export function alignColumns(rows: readonly (readonly string[])[]): string[] {
  const columnWidths: number[] = []
  for (const row of rows) {
    for (const [index, cell] of row.entries()) {
      columnWidths[index] = Math.max(columnWidths[index] ?? 0, stringWidth(cell))
    }
  }
  const padCell = (cell: string, index: number): string =>
    cell + " ".repeat((columnWidths[index] ?? 0) - stringWidth(cell))
  return rows.map((row) => row.map(padCell).join("  ").trimEnd())
}
