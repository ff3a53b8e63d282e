import parse from 'parse-duration'
import { UserError } from './errors.js'

// A timer set beyond this fires at once.
const LONGEST_TIMER = 2 ** 31 - 1

export const DURATION_EXAMPLE = 'a duration with its unit, such as "90s", "30m" or "2h"'

/** Milliseconds, or undefined if the text is no duration. A bare number is none: its unit would be a guess. */
export function parseDuration(text: string): number | undefined {
  const parts = text.trim().split(/(?<=[a-z])\s*(?=\d)/i)
  const isValid = parts.every((part) => /^\d+(\.\d+)?\s*[a-z]+$/i.test(part) && parse(part) !== null)
  return isValid ? (parse(text) ?? undefined) : undefined
}

export function durationOption(flag: string, text: string): number {
  const milliseconds = parseDuration(text)
  if (milliseconds === undefined) throw new UserError(`${flag} expects ${DURATION_EXAMPLE}, but got "${text}".`)
  return milliseconds
}

export const startTimer = (milliseconds: number | undefined, action: () => void): NodeJS.Timeout | undefined =>
  milliseconds === undefined ? undefined : setTimeout(action, Math.min(milliseconds, LONGEST_TIMER))
