import {
  detectCargoCommands,
  detectDotnetCommands,
  detectGoCommands,
  detectJvmCommands,
  detectMakeCommands,
  hasCargoMember,
  hasGoMember,
} from "./build-tools.ts"
import { detectNodeCommands, hasNodeMember } from "./node.ts"
import type { DetectedCommands, ProjectFiles } from "./project.ts"
import { detectPythonCommands, detectUnittestCommands, hasPythonMember } from "./python.ts"

export interface Ecosystem {
  readonly name: string
  /** Matches the name of a file that makes its directory a project. */
  readonly manifest: RegExp
  detect(project: ProjectFiles): DetectedCommands
  /** Whether the commands of `project` cover the project in its subdirectory `directory`. By default, they do. */
  hasMember?(project: ProjectFiles, directory: string): boolean
  /** Whether it only supplies the checks that the ecosystems before it do not. */
  readonly isFallback?: boolean
}

const PYTHON_MANIFEST = /^(pyproject\.toml|setup\.(py|cfg)|pytest\.ini|tox\.ini|requirements\.txt|Pipfile)$/

export const ECOSYSTEMS: readonly Ecosystem[] = [
  { name: "node", manifest: /^package\.json$/, detect: detectNodeCommands, hasMember: hasNodeMember },
  { name: "python", manifest: PYTHON_MANIFEST, detect: detectPythonCommands, hasMember: hasPythonMember },
  { name: "cargo", manifest: /^Cargo\.toml$/, detect: detectCargoCommands, hasMember: hasCargoMember },
  { name: "go", manifest: /^go\.(mod|work)$/, detect: detectGoCommands, hasMember: hasGoMember },
  { name: "jvm", manifest: /^(pom\.xml|(build|settings)\.gradle(\.kts)?)$/, detect: detectJvmCommands },
  { name: "dotnet", manifest: /\.(slnx?|csproj|fsproj|vbproj)$/i, detect: detectDotnetCommands },
  { name: "make", manifest: /^(GNUmakefile|[Mm]akefile)$/, detect: detectMakeCommands, isFallback: true },
  { name: "unittest", manifest: PYTHON_MANIFEST, detect: detectUnittestCommands, isFallback: true },
]
