import { z } from "zod"
import type { ToolContext } from "../src/app/index.ts"
import { CodeforgeError, formatError, logError } from "../src/util/index.ts"
import { coerceArguments } from "./coerce-arguments.ts"

export interface Tool {
  readonly name: string
  readonly description: string
  readonly schema: z.ZodObject
  /** Validates `input` and runs the tool. Never rejects: an error's message is returned as the output. */
  execute(input: unknown, context: ToolContext): Promise<string>
}

interface ToolSpecification<Shape extends z.ZodRawShape> {
  readonly name: string
  readonly description: string
  readonly args: Shape
  run(args: z.infer<z.ZodObject<Shape>>, context: ToolContext): Promise<string>
}

function parseArguments<Schema extends z.ZodObject>(toolName: string, schema: Schema, input: unknown): z.infer<Schema> {
  const parsed = schema.safeParse(coerceArguments(schema, input ?? {}))
  if (parsed.success) return parsed.data
  throw new CodeforgeError("INVALID_ARGUMENT", `${toolName} got bad arguments, and did nothing.`, {
    hint: "Correct them and call it again.",
    details: parsed.error.issues.map((issue) => `${issue.path.join(".") || "arguments"}: ${issue.message}`),
    cause: parsed.error,
  })
}

/** Returns a tool that validates its input against `args` before it calls `run`, since the hosts do not. */
export function defineTool<Shape extends z.ZodRawShape>({
  name,
  description,
  args,
  run,
}: ToolSpecification<Shape>): Tool {
  const schema = z.strictObject(args)
  return {
    name,
    description,
    schema,
    async execute(input, context) {
      try {
        return await run(parseArguments(name, schema, input), context)
      } catch (error) {
        logError(`run the ${name} tool`, error)
        return formatError(error)
      }
    },
  }
}
