import { formatDuration, shellWord } from '../support/words.js'
import type { RunEvent, StageReport } from './events.js'
import { oneLine, plain } from './plain.js'
import type { Colors, Screen } from './screen.js'

const MOST_SHOWN = 5_000_000
const MOST_BUFFERED = 4_000_000
const TAIL = 8000

export function statusMark({ status }: Pick<StageReport, 'status'>, colors: Colors): string {
  if (status === 'passed' || status === 'hit') return colors.green('✓')
  if (status === 'failed') return colors.red('✗')
  return status === 'halted' || status === 'interrupted' ? colors.yellow('!') : colors.dim('·')
}

/** Turns events into lines that stay on the screen or in a log. */
export class Progress {
  readonly #screen: Screen
  readonly #print: (text: string) => void
  /** How much of each stage's output has been shown, and the end of what has not. */
  readonly #output = new Map<string, { shown: number; tail: string }>()
  readonly #started = new Set<string>()

  constructor(screen: Screen, print: (text: string) => void) {
    this.#screen = screen
    this.#print = print
  }

  show(event: RunEvent): void {
    const { colors, isLive } = this.#screen
    const line = (mark: string, stage: string, text: string) =>
      this.#print(`${mark} ${oneLine(stage)}  ${colors.dim(oneLine(text))}\n`)
    switch (event.type) {
      case 'work-started':
        this.#started.add(event.stage)
        if (!isLive) line('▶', event.stage, [event.agent, event.label, event.reason].filter(Boolean).join(', '))
        return
      case 'output':
        return this.#showOutput(event.stage, event.text)
      case 'work-finished':
        return this.#showTail(event.stage)
      case 'progress':
        return line(colors.cyan('…'), event.stage, event.message)
      case 'notice':
        return this.#print(`${colors.yellow('note:')} ${plain(event.message)}\n`)
      case 'stage-finished': {
        const { stage, report, isGate } = event
        if (!this.#started.delete(stage)) return
        return line(
          statusMark(report, colors),
          stage,
          `${report.status}${isGate ? ' as a gate' : ''} in ${formatDuration(report.milliseconds)}${whyFailed(event)}`,
        )
      }
    }
  }

  /** A flood of output would fill memory behind a slow pipe. Past a limit, only its end is shown. */
  #showOutput(stage: string, text: string): void {
    const output = this.#output.get(stage) ?? { shown: 0, tail: '' }
    this.#output.set(stage, output)
    if (output.tail || output.shown > MOST_SHOWN || this.#screen.stream.writableLength > MOST_BUFFERED) {
      output.tail = (output.tail + text.slice(-TAIL)).slice(-TAIL)
    } else {
      const lines = this.#prefixed(stage, text)
      output.shown += lines.length
      this.#print(lines)
    }
  }

  #showTail(stage: string): void {
    const tail = this.#output.get(stage)?.tail
    this.#output.delete(stage)
    if (tail)
      this.#print(this.#prefixed(stage, `[output left out; see it with: unison logs ${shellWord(stage)}]\n${tail}`))
  }

  #prefixed(stage: string, text: string): string {
    const prefix = this.#screen.colors.dim(`${oneLine(stage)} | `)
    return `${prefix}${plain(text).replace(/\n$/, '').split('\n').join(`\n${prefix}`)}\n`
  }
}

/** A gate's output is not shown as it runs, and its failure may never reach the summary. */
const whyFailed = ({ isGate, report }: RunEvent & { type: 'stage-finished' }): string =>
  isGate && report.status === 'failed' ? `. ${report.message.split('\n')[0]}` : ''
