const CREDENTIAL_PATTERNS = [
  /(^|\/)\.env(?!ironment)/,
  /\.(env|key|pem|p8|p12|pfx|ppk|jks|keystore|kdbx|tfvars|tfstate)(\.(bak|backup|old|orig)|~)?$/,
  /(^|\/)id_(rsa|dsa|ecdsa|ed25519)[^/.]*$/,
  /(^|\/)(\.npmrc|\.pypirc|[._]netrc|\.pgpass|\.htpasswd|\.git-credentials|\.dev\.vars)$/,
  /(^|\/)(\.?credentials|secrets?)\.(json|ya?ml|toml|ini)$/,
  /(^|\/)service[-_]?account[^/]*\.json$/,
  /(^|\/)(\.ssh|\.aws|\.gnupg|\.kube)(\/|$)/,
]

/** Source code is never treated as a credential, so that a file name cannot exempt it from review. */
const SOURCE_CODE_PATTERN = /\.([cm]?[jt]sx?|py|rb|go|rs|java|cs|php|lua|c|cc|cpp|h)$|^\.github\/workflows\//

function normalizePath(path: string): string {
  return path.toLowerCase().replaceAll("\\", "/")
}

/** Whether the repository-relative `path` names a file that usually holds secrets, or a template of one. */
export function isCredential(path: string): boolean {
  const normalizedPath = normalizePath(path)
  return (
    !SOURCE_CODE_PATTERN.test(normalizedPath) && CREDENTIAL_PATTERNS.some((pattern) => pattern.test(normalizedPath))
  )
}

const DOCUMENTATION_PATTERNS = [
  /\.(md|mdx|markdown|rst|adoc|asciidoc)$/,
  /(^|\/)(readme|changelog|changes|contributing|news|notice|authors)(\.txt)?$/,
  /(^|\/)(docs?|documentation|man)\/(.*\/)?(?!requirements|cmakelists)[^/]*\.(txt|png|jpe?g|gif|svg|webp|[1-9])$/,
]

/** These Markdown files hold agent instructions or review criteria, so they are not documentation. */
const AGENT_CONFIGURATION_PATTERN = /^(\.codeforge|\.opencode|review-profiles)\/|(^|\/)(agents|claude)\.md$/

/** Whether the repository-relative `path` names a documentation file or one of its images. */
export function isDocumentation(path: string): boolean {
  const normalizedPath = normalizePath(path)
  return (
    !AGENT_CONFIGURATION_PATTERN.test(normalizedPath) &&
    DOCUMENTATION_PATTERNS.some((pattern) => pattern.test(normalizedPath))
  )
}
