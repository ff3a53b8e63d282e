export const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n')

export const whole = (number) => Math.round(number).toLocaleString('en-US')

export const times = (ratio) => `${ratio.toFixed(2)}x`

export const verdict = (isMet) => (isMet ? 'met' : '**missed**')

/** A result of `alternate`. */
export const timing = (result) => (result.error ? 'failed' : `${whole(result.median)} ms (${result.samples.length})`)
