// Formatting by locale would load tables that take longer than a small build.
const withCommas = (amount: number) => `${amount}`.replace(/\B(?=(\d{3})+$)/g, ',')

export const count = (amount: number, noun: string): string => `${withCommas(amount)} ${noun}${amount === 1 ? '' : 's'}`

export function listed(items: string[], most = 5): string {
  const rest = items.length - most
  return rest > 0 ? `${items.slice(0, most).join(', ')} and ${rest} more` : items.join(', ')
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.round(milliseconds / 1000)
  if (milliseconds < 1000) return `${Math.round(milliseconds)}ms`
  if (seconds < 60) return `${(milliseconds / 1000).toFixed(1)}s`
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`
  return `${Math.floor(seconds / 3600)}h ${Math.floor((seconds % 3600) / 60)}m`
}

const SIZE_UNITS = ['B', 'kB', 'MB', 'GB', 'TB']

export function formatSize(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), SIZE_UNITS.length - 1)
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${SIZE_UNITS[power]}`
}

export function parseSize(text: string): number | undefined {
  const [, amount, unit] = /^(\d+(?:\.\d+)?) ?([kmgt]?b)$/i.exec(text) ?? []
  const power = SIZE_UNITS.findIndex((known) => known.toLowerCase() === unit?.toLowerCase())
  return amount === undefined ? undefined : Number(amount) * 1000 ** power
}

/** A word as it must be typed in a shell. */
export const shellWord = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`

export const commandLine = (command: string | string[]): string =>
  typeof command === 'string' ? command : command.map(shellWord).join(' ')

/** Keeps the start and the end of a long text, and says how much was left out. */
export function clip(text: string, limit: number): string {
  if (text.length <= limit) return text
  const head = Math.floor(limit / 4)
  return `${text.slice(0, head)}\n[${count(text.length - limit, 'character')} left out]\n${text.slice(head - limit)}`
}

/** A Markdown code block that its content cannot close. */
export function fenced(text: string, language = ''): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, ticks) => Math.max(most, ticks.length), 2)
  const fence = '`'.repeat(longest + 1)
  return `${fence}${language}\n${text.replace(/\n$/, '')}\n${fence}`
}

export const indent = (text: string, prefix: string): string =>
  text
    .split('\n')
    .map((line) => (line ? prefix + line : line))
    .join('\n')
