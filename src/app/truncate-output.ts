/** Hosts silently truncate a tool's output at 2,000 lines or about 50 KB. These limits are lower. */
export const MAX_OUTPUT_CHARACTERS = 40_000
const MAX_OUTPUT_LINES = 1800

/** Returns the fence of the code block that is open at the end of `text`, or "" if there is none. */
function findOpenFence(text: string): string {
  let openFence = ""
  for (const fence of text.match(/^`{3,}/gm) ?? []) {
    // A shorter fence is part of the block's content.
    if (fence.length >= openFence.length) openFence = openFence ? "" : fence
  }
  return openFence
}

/** Truncates `text` to the output limits. It then closes any open code block, and appends a note with `hint`. */
export function truncateOutput(text: string, hint: string): string {
  // The cut may split a surrogate pair, and half of one is not valid Unicode.
  const head = text.slice(0, MAX_OUTPUT_CHARACTERS).toWellFormed()
  const truncated = head.split("\n", MAX_OUTPUT_LINES).join("\n")
  if (truncated.length === text.length) return text
  return `${truncated}\n${findOpenFence(truncated)}\n[… The rest is left out. ${hint}]`
}
