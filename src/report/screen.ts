import picocolors from 'picocolors'
import { plain } from './plain.js'

export type Colors = ReturnType<typeof picocolors.createColors>

/** A stream that people read. */
export interface Screen {
  stream: NodeJS.WriteStream
  colors: Colors
  /** It can show a view that redraws itself. */
  isLive: boolean
  /** Writes text that is already safe. */
  write(text: string): void
  /** Writes lines of any origin. */
  say(...lines: string[]): void
}

export function screenOn(stream: NodeJS.WriteStream): Screen {
  const { NO_COLOR, FORCE_COLOR, CI, TERM } = process.env
  const isLive = Boolean(stream.isTTY) && !CI && TERM !== 'dumb'
  const write = (text: string) => void stream.write(text)
  return {
    stream,
    isLive,
    write,
    colors: picocolors.createColors(!NO_COLOR && (FORCE_COLOR ? FORCE_COLOR !== '0' : isLive)),
    say: (...lines) => write(`${plain(lines.join('\n'))}\n`),
  }
}

/** Lines whose columns line up. */
export function table(rows: string[][], gap = '  '): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    Math.min(
      rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
      48,
    ),
  )
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join(gap)
      .trimEnd(),
  )
}
