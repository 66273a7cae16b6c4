// Tested on opencode 1.19.5. If a command's template has no placeholder, opencode appends the arguments to it and
// executes any !`command` in them before a hook runs.

/** A template whose only placeholder is never filled, so that it expands to nothing. */
export const EMPTY_COMMAND_TEMPLATE = "$9999"
