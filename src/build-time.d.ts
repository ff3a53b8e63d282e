// Values and modules that scripts/build.js supplies.

declare const UNISON_VERSION: string
declare const UNISON_BUILD_ID: string
declare const UNISON_BUNDLES: string[]

declare module 'virtual:validators' {
  import type { ValidateFunction } from 'ajv'

  export const settings: ValidateFunction
  export const run: ValidateFunction
  export const ask: ValidateFunction
  export const review: ValidateFunction
  export const develop: ValidateFunction
  export const pipeline: ValidateFunction
  export const approve: ValidateFunction
  export const group: ValidateFunction
  export const files: ValidateFunction
}

declare module 'fs-native-extensions' {
  export function tryLock(descriptor: number, options?: { shared?: boolean }): boolean
}
