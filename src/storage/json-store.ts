import { copyFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { writeFileSync } from "atomically"
import type { z } from "zod"
import { CodeforgeError, listDirectory, logError, readTextIfExists } from "../util/index.ts"

/** The `format` field of every record that this version writes. */
export const FORMAT_VERSION = 2

/**
 * Parses one stored JSON record. Returns `undefined` if `text` is not JSON or does not match `schema`, and throws if
 * a later version wrote it. `path` is only used in messages.
 */
export function parseRecord<T>(text: string, schema: z.ZodType<T>, path: string): T | undefined {
  let json: { format?: number } | null
  try {
    json = JSON.parse(text)
  } catch {
    // The parser's message quotes the text, which may hold the user's prompts.
    logError(`parse a record in ${path}`, "It is not valid JSON.")
    return undefined
  }
  if ((json?.format ?? 0) > FORMAT_VERSION) {
    throw new CodeforgeError("NEWER_STORAGE_FORMAT", "A newer Codeforge wrote this record.", {
      hint: "Upgrade the plugin, then try again.",
      details: [path],
    })
  }
  const { data, error } = schema.safeParse(json)
  if (error) logError(`validate a record in ${path}`, error)
  return data
}

/** Returns `record` as one line of JSON, with the current format version. */
export function serializeRecord(record: object): string {
  return `${JSON.stringify({ format: FORMAT_VERSION, ...record })}\n`
}

export interface JsonStoreOptions {
  /** Keeps a second copy of each record, which is read if the first is damaged. */
  readonly mirrored?: boolean
}

/** A directory of JSON records, one file for each key. Writes are atomic. Keys must be safe to use as file names. */
export class JsonStore<T extends object> {
  constructor(
    readonly directory: string,
    private readonly schema: z.ZodType<T>,
    private readonly options: JsonStoreOptions = {},
  ) {}

  /** Returns the keys of all records, damaged ones included. Hidden files are not records. */
  listKeys(): string[] {
    return listDirectory(this.directory).flatMap((fileName) => /^([^.].*)\.json$/.exec(fileName)?.[1] ?? [])
  }

  /** Returns the record, or `undefined` if there is none. Throws if it is damaged. */
  read(key: string): T | undefined {
    const text = readTextIfExists(this.getPath(key))
    if (text === undefined) return undefined
    const record = this.parseOrReadMirror(key, text)
    if (record) return record
    throw new CodeforgeError("DAMAGED_RECORD", "A Codeforge record is damaged.", {
      hint: "Restore the file from a backup, or delete it.",
      details: [this.getPath(key)],
    })
  }

  /** Returns the record, or `undefined` if it is missing or damaged. */
  readIfValid(key: string): T | undefined {
    const text = readTextIfExists(this.getPath(key))
    return text === undefined ? undefined : this.parseOrReadMirror(key, text)
  }

  /** Returns every record that is not damaged. */
  readAll(): T[] {
    return this.listKeys().flatMap((key) => this.readIfValid(key) ?? [])
  }

  write(key: string, record: T): void {
    writeFileSync(this.getPath(key), serializeRecord(record))
    if (this.options.mirrored) copyFileSync(this.getPath(key), this.getMirrorPath(key))
  }

  remove(key: string): void {
    rmSync(this.getPath(key), { force: true })
    rmSync(this.getMirrorPath(key), { force: true })
  }

  getPath(key: string): string {
    return join(this.directory, `${key}.json`)
  }

  private getMirrorPath(key: string): string {
    return `${this.getPath(key)}.copy`
  }

  private parseOrReadMirror(key: string, text: string): T | undefined {
    const record = parseRecord(text, this.schema, this.getPath(key))
    if (record) return record
    const mirrorText = readTextIfExists(this.getMirrorPath(key))
    return mirrorText === undefined ? undefined : parseRecord(mirrorText, this.schema, this.getMirrorPath(key))
  }
}
