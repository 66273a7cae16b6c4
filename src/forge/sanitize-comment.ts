/** Invisible when rendered, and matched by no `\s` or `\w`, so it breaks a pattern without changing how text reads. */
const ZERO_WIDTH_SPACE = "\u200b"

/** Each pattern matches the text after which a zero-width space is inserted. */
const TRIGGER_PATTERNS: readonly RegExp[] = [
  // Markers that CI pipelines search for. Some case-insensitive matchers treat Turkish ı and İ as i.
  /##(?=\s*code\s+rev[iıİ]ew\s+summary)/giu,
  /###(?=\s*verd[iıİ]ct)/giu,
  /docs(?=\s+rev[iıİ]ew)/giu,
  // Mentions, also as HTML entities, but not email addresses.
  /(?<![a-zA-Z0-9])@(?=[^\s@\u200b])/g,
  /&(?:#0*64|#x0*40|commat);(?!\u200b)/gi,
  // GitLab quick actions and bot commands.
  /^[^\S\n\u2028\u2029]*(?=\/[a-z])/gim,
  // An HTML comment could hide the verdict or imitate Codeforge's comment prefixes.
  /<(?=!--)/g,
]

/**
 * Returns `text` in a form that renders the same but cannot imitate a review or a verdict, mention a user or run a
 * quick action. Code blocks are not exempt, because forges disagree on where one ends. Idempotent.
 */
export function sanitizeComment(text: string): string {
  // Forges drop or replace lone surrogates and control characters, which could reassemble a trigger.
  const wellFormedText = Buffer.from(text).toString()
  let sanitized = wellFormedText.replace(/\r\n?/g, "\n").replace(/[^\P{Cc}\t\n]/gu, "")
  for (const pattern of TRIGGER_PATTERNS) sanitized = sanitized.replace(pattern, `$&${ZERO_WIDTH_SPACE}`)
  return sanitized
}
