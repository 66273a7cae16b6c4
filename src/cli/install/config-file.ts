// Reads and writes one of opencode's JSONC config files.

import { isUtf8 } from "node:buffer"
import { accessSync, constants, existsSync, readFileSync } from "node:fs"
import { writeFileSync } from "atomically"
import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser"
import { CodeforgeError, getErrorMessage } from "../../util/index.ts"

export interface ConfigFile {
  readonly path: string
  /** The content, with its byte order mark and line endings. Empty if the file does not exist. */
  readonly text: string
}

function createInvalidConfigError(path: string, problem: string): CodeforgeError {
  return new CodeforgeError("INVALID_OPENCODE_CONFIG", `Nothing was changed: ${path} is not valid.`, {
    hint: "Correct it, then run the command again.",
    details: [problem],
  })
}

/** Returns the config file at `path`. Throws if it is not UTF-8, since writing it back would corrupt it. */
export function readConfigFile(path: string): ConfigFile {
  const bytes = existsSync(path) ? readFileSync(path) : Buffer.alloc(0)
  if (!isUtf8(bytes) || bytes.includes(0)) throw createInvalidConfigError(path, "Its encoding is not UTF-8.")
  return { path, text: bytes.toString() }
}

/** Returns the root object of `file`, or `undefined` if it has only whitespace and comments. Throws for invalid JSONC. */
export function parseConfigFile({ path, text }: ConfigFile): Node | undefined {
  const errors: ParseError[] = []
  // A space in place of the byte order mark keeps the offsets.
  const root = parseTree(text.replace(/^\uFEFF/, " "), errors, { allowTrailingComma: true, allowEmptyContent: true })
  if (errors[0]) {
    const lineNumber = text.slice(0, errors[0].offset).split("\n").length
    throw createInvalidConfigError(path, `line ${lineNumber}: ${printParseErrorCode(errors[0].error)}`)
  }
  if (root && root.type !== "object") throw createInvalidConfigError(path, "It must contain an object.")
  return root
}

/** Returns the array under the top-level `key` of `file`. As in opencode, the last of duplicate keys counts. */
export function findArray(file: ConfigFile, key: string): Node | undefined {
  const property = parseConfigFile(file)?.children?.findLast(({ children }) => children?.[0]?.value === key)
  const value = property?.children?.[1]
  if (value && value.type !== "array") throw createInvalidConfigError(file.path, `"${key}" must be an array.`)
  return value
}

/** Writes `file` atomically. An existing file keeps its mode, and a symbolic link is followed. */
export function writeConfigFile({ path, text }: ConfigFile): void {
  try {
    if (existsSync(path)) accessSync(path, constants.W_OK)
    writeFileSync(path, text)
  } catch (error) {
    throw new CodeforgeError("OPENCODE_CONFIG_NOT_WRITABLE", `Could not write ${path}.`, {
      hint: "Make it writable and run the command again, or edit its list of plugins yourself.",
      details: [getErrorMessage(error)],
      cause: error,
    })
  }
}
