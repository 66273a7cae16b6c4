// opencode provides these modules to a terminal plugin. The plugin must use those instances, so neither is a
// dependency.

declare module "solid-js" {
  export function createSignal<T>(): [get: () => T | undefined, set: (value: T | undefined) => void]
  export function createEffect(effect: () => void): void
  export function onCleanup(cleanUp: () => void): void
}

declare module "@opentui/solid" {
  export function createElement(tag: string): object
  export function setProp(element: object, name: string, value: unknown): void
  export function insert(parent: object, children: unknown): void
}
