import { defineWorkflowTests } from "./workflow-suite.ts"

defineWorkflowTests(1)
