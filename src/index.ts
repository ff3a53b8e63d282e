export { type Config, defineConfig, type StageConfig, type StageKinds } from './config/define.js'
export type * from './config/types.js'
