import { appendFileSync, mkdirSync } from "node:fs"
import { dirname } from "node:path"
import type { z } from "zod"
import { readTextIfExists } from "../util/index.ts"
import { parseRecord, serializeRecord } from "./json-store.ts"

/** An append-only file with one JSON record on each line. Several processes may append to it without a lock. */
export class JsonLinesLog<T extends object> {
  constructor(
    readonly path: string,
    private readonly schema: z.ZodType<T>,
  ) {}

  append(record: T): void {
    mkdirSync(dirname(this.path), { recursive: true })
    // The line break comes first, so that a line truncated by a crash cannot corrupt this record.
    appendFileSync(this.path, `\n${serializeRecord(record).trimEnd()}`)
  }

  /** Returns all records, oldest first. Damaged lines are skipped. */
  read(): T[] {
    const lines = readTextIfExists(this.path)?.match(/[^\n]+/g) ?? []
    return lines.flatMap((line) => parseRecord(line, this.schema, this.path) ?? [])
  }
}
