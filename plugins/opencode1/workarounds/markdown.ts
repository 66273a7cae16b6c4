// Tested on opencode 1.19.5. It renders every reply as Markdown, which would display `__init__.py` as "init.py".

const CODE_OR_WORD = /^( *`{3,}).*?^\1$|`[^`\n]+`|[^\s`]+/gms
const INLINE_MARKUP = /[[\]*~\\]|(?<![\p{L}\p{N}])_/u

/** Wraps each word of `text` that contains inline markup in backticks. Code spans and blocks are left unchanged. */
export function escapeInlineMarkup(text: string): string {
  return text.replace(CODE_OR_WORD, (token) => {
    const isCode = token.trimStart().startsWith("`")
    return !isCode && INLINE_MARKUP.test(token) ? `\`${token}\`` : token
  })
}
