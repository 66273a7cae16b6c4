const SECTION_START = "\ndiff --git "
/** Buffer capacity beyond `maxBytes`. It must exceed the size of one chunk of a process's output. */
const CHUNK_HEADROOM_BYTES = 512 * 1024
const MIN_PRINTABLE_RATIO = 0.9

/** Whether `text` has a NUL and is over 10% unprintable. A NUL alone, which is git's test, could hide source code. */
export function isBinaryContent(text: string): boolean {
  if (!text.includes("\0")) return false
  const printable = text.replace(/[^\P{Cc}\t\r\n]|\ufffd/gu, "")
  return printable.length < text.length * MIN_PRINTABLE_RATIO
}

/** Splits the streamed output of `diff-tree --patch --text` into the hunks of each file. */
export class PatchParser {
  private readonly hunksByFile: (string | undefined)[] = []
  /** Holds the unfinished section. Only the pages that are written to use memory. */
  private readonly buffer: Buffer
  private bufferedBytes = 0
  private retainedBytes = 0
  private previousHeader = ""

  /** `maxBytes` limits the total size of the text sections. A binary section counts only while it is being read. */
  constructor(private readonly maxBytes: number) {
    this.buffer = Buffer.allocUnsafeSlow(maxBytes + CHUNK_HEADROOM_BYTES)
  }

  /** Once this is true, the caller must stop writing. */
  get isOverLimit(): boolean {
    return this.retainedBytes + this.bufferedBytes > this.maxBytes
  }

  write(chunk: Buffer): void {
    // A section's start may span two chunks.
    const searchOffset = Math.max(0, this.bufferedBytes - SECTION_START.length)
    this.bufferedBytes += chunk.copy(this.buffer, this.bufferedBytes)
    const buffered = this.buffer.subarray(0, this.bufferedBytes)
    let sectionStart = 0
    let boundary = buffered.indexOf(SECTION_START, searchOffset)
    while (boundary >= 0) {
      this.parseSection(buffered.subarray(sectionStart, boundary + 1))
      sectionStart = boundary + 1
      boundary = buffered.indexOf(SECTION_START, sectionStart)
    }
    if (sectionStart > 0) this.bufferedBytes = buffered.copy(this.buffer, 0, sectionStart)
  }

  /** Ends the input, and returns the hunks of each file in order: "" if it has none, `undefined` if they are binary. */
  end(): (string | undefined)[] {
    if (this.bufferedBytes > 0) this.parseSection(this.buffer.subarray(0, this.bufferedBytes))
    this.bufferedBytes = 0
    return this.hunksByFile
  }

  private parseSection(section: Buffer): void {
    const header = section.toString("latin1", 0, section.indexOf("\n"))
    const hunksOffset = section.indexOf("\n@@ ")
    const hunks = hunksOffset < 0 ? "" : section.toString("utf8", hunksOffset + 1)
    // A type change, such as from a file to a symbolic link, is printed as two sections with the same header.
    const previousHunks = header === this.previousHeader ? this.hunksByFile.pop() : undefined
    this.previousHeader = header
    if (isBinaryContent(hunks)) {
      this.hunksByFile.push(undefined)
      return
    }
    this.hunksByFile.push((previousHunks ?? "") + hunks)
    this.retainedBytes += section.length
  }
}
