import type { AgentConfig } from '../config/types.js'
import { count } from '../support/words.js'

/** What a runtime reports. `inputTokens` leaves out the cached ones. */
export interface TokenCounts {
  inputTokens: number
  cachedTokens: number
  outputTokens: number
  usd?: number | undefined
}

export interface Usage {
  /** With `unavailable`, the figures are a floor: only what is known to have been sent. */
  quality: 'actual' | 'estimated' | 'unavailable'
  tokens: number
  inputTokens: number
  cachedTokens: number
  outputTokens: number
  /** Null if any part of the cost is unknown. Unknown is not zero. */
  usd: number | null
}

const QUALITIES = ['actual', 'estimated', 'unavailable'] as const

export const NO_USAGE: Usage = {
  quality: 'actual',
  tokens: 0,
  inputTokens: 0,
  cachedTokens: 0,
  outputTokens: 0,
  usd: 0,
}

export function costAt(price: NonNullable<AgentConfig['price']>, counts: Omit<TokenCounts, 'usd'>): number {
  const { input, output, cachedInput = input } = price
  return (counts.inputTokens * input + counts.cachedTokens * cachedInput + counts.outputTokens * output) / 1e6
}

export function toUsage(counts: TokenCounts, quality: Usage['quality'], price: AgentConfig['price']): Usage {
  const { inputTokens, cachedTokens, outputTokens } = counts
  const priced = price && costAt(price, counts)
  const tokens = inputTokens + cachedTokens + outputTokens
  return { quality, tokens, inputTokens, cachedTokens, outputTokens, usd: counts.usd ?? priced ?? null }
}

/** About four bytes to a token. */
export const estimateCounts = (prompt: string, answer = ''): TokenCounts => ({
  inputTokens: Math.ceil(Buffer.byteLength(prompt) / 4),
  cachedTokens: 0,
  outputTokens: Math.ceil(Buffer.byteLength(answer) / 4),
})

export const totalUsage = (usages: Usage[]): Usage =>
  usages.reduce(
    (a, b) => ({
      quality: QUALITIES.findLast((quality) => quality === a.quality || quality === b.quality) ?? 'actual',
      tokens: a.tokens + b.tokens,
      inputTokens: a.inputTokens + b.inputTokens,
      cachedTokens: a.cachedTokens + b.cachedTokens,
      outputTokens: a.outputTokens + b.outputTokens,
      usd: a.usd === null || b.usd === null ? null : a.usd + b.usd,
    }),
    NO_USAGE,
  )

export const formatUsd = (usd: number): string => `$${usd.toFixed(usd > 0 && usd < 0.1 ? 4 : 2)}`

export function describeUsage({ quality, tokens, usd }: Usage): string {
  const qualifier = { actual: '', estimated: 'about ', unavailable: 'at least ' }[quality]
  return `${qualifier}${count(tokens, 'token')}${usd ? `, ${qualifier}${formatUsd(usd)}` : ''}`
}
