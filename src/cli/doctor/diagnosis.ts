/** One result of `codeforge doctor`. A `problem` stops Codeforge from working; a `warning` affects one feature. */
export type Diagnosis = { readonly summary: string; readonly evidence?: readonly string[] } & (
  | { readonly level: "ok"; readonly fix?: undefined }
  | { readonly level: "warning" | "problem"; readonly fix: string }
)

export function createOk(summary: string, evidence?: readonly string[]): Diagnosis {
  return { level: "ok", summary, evidence }
}

export function createWarning(summary: string, fix: string, evidence?: readonly string[]): Diagnosis {
  return { level: "warning", summary, fix, evidence }
}

export function createProblem(summary: string, fix: string, evidence?: readonly string[]): Diagnosis {
  return { level: "problem", summary, fix, evidence }
}
