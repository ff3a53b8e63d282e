import type { Limits } from '../config/settings.js'
import { halted } from '../engine/outcome.js'
import { type Ledger, type LedgerLine, localDate } from '../store/ledger.js'
import { sum } from '../support/collections.js'
import { isDiskFull, isUserError, messageOf } from '../support/errors.js'
import { costAt, formatUsd, type Usage } from './usage.js'

const NEAR = 0.8

// A call whose cost is not reported, or not yet, is charged at these prices, so that unknown is not free.
const ASSUMED_PRICE = { input: 5, cachedInput: 0.5, output: 25 }

/** A call that has been entered in the ledger. */
export interface Ticket {
  date: string
  line: LedgerLine
}

interface Gauge {
  name: string
  measure: 'calls' | 'tokens' | 'usd'
  limit: number
  used: number
}

const MEASURES = {
  calls: () => 1,
  tokens: ({ tokens }: Usage) => tokens,
  usd: (usage: Usage) => usage.usd ?? costAt(ASSUMED_PRICE, usage),
}

/** Holds one run to its limits, and to the day's limits that it shares with other runs. */
export class Budget {
  readonly #ledger: Ledger
  readonly #limits: Limits
  readonly #run: string
  /** This run's calls. */
  readonly lines: LedgerLine[] = []
  #othersToday: LedgerLine[] = []

  constructor(ledger: Ledger, limits: Limits, run: string) {
    this.#ledger = ledger
    this.#limits = limits
    this.#run = run
  }

  /** Checks the limits and enters the call in one step, so that parallel calls and runs cannot slip past together. */
  reserve(call: Pick<LedgerLine, 'stage' | 'agent' | 'usage'>): Promise<Ticket> {
    return this.#withLedger((date) => {
      this.#requireRoom(call.usage)
      const line = {
        ...call,
        id: `${this.#run}/${this.lines.length + 1}`,
        run: this.#run,
        at: new Date().toISOString(),
        state: 'started',
      }
      this.#ledger.add(date, line)
      this.lines.push(line)
      return { date, line }
    })
  }

  /** Halts if no call could be made now, before a worktree is set up for nothing. */
  check(usage: Usage): Promise<void> {
    return this.#withLedger(() => this.#requireRoom(usage))
  }

  async settle({ date, line }: Ticket, state: string, usage: Usage): Promise<void> {
    Object.assign(line, { state, usage })
    await this.#ledger.locked(() => this.#ledger.add(date, line))
  }

  isNearLimit(): Promise<boolean> {
    return this.#withLedger(() =>
      this.#gauges().some(({ measure, used, limit }) => measure !== 'calls' && used >= NEAR * limit),
    )
  }

  /** What to tell the user, if calls that are running have gone past a limit. */
  overrun(): string | undefined {
    const gauge = this.#gauges().find(({ measure, used, limit }) => measure !== 'calls' && used > limit)
    return gauge && describe(gauge)
  }

  usdLeft(): number | undefined {
    const left = this.#gauges()
      .filter(({ measure }) => measure === 'usd')
      .map(({ used, limit }) => limit - used)
    return left.length > 0 ? Math.min(...left) : undefined
  }

  async #withLedger<Value>(work: (date: string) => Value): Promise<Value> {
    try {
      return await this.#ledger.locked(() => {
        const date = localDate()
        this.#othersToday = this.#ledger.calls(date).filter(({ run }) => run !== this.#run)
        return work(date)
      })
    } catch (error) {
      if (isDiskFull(error)) throw error
      throw isUserError(error) || 'code' in (error as object) ? halted('ledger', messageOf(error)) : error
    }
  }

  #requireRoom(usage: Usage): void {
    const spent = this.#gauges().find(
      ({ measure, used, limit }) => used >= limit || used + MEASURES[measure](usage) > limit,
    )
    if (spent) throw halted('limit', describe(spent))
  }

  #gauges(): Gauge[] {
    const today = [...this.#othersToday, ...this.lines.filter(({ at }) => localDate(new Date(at)) === localDate())]
    const gauges = (prefix: string, limits: Limits['daily'], lines: LedgerLine[]) =>
      (['calls', 'tokens', 'usd'] as const).flatMap((measure) => {
        const limit = limits[measure]
        if (limit === undefined) return []
        return [
          { name: prefix + measure, measure, limit, used: sum(lines.map(({ usage }) => MEASURES[measure](usage))) },
        ]
      })
    return [...gauges('limits.', this.#limits, this.lines), ...gauges('limits.daily.', this.#limits.daily, today)]
  }
}

function describe({ name, measure, limit, used }: Gauge): string {
  const amount = (value: number) => (measure === 'usd' ? formatUsd(value) : value.toLocaleString('en-US'))
  const advice = name.includes('daily')
    ? 'Raise it, or build again tomorrow.'
    : 'It holds for one run: build again to go on, or raise it.'
  return `${name} leaves no room for more: ${amount(used)} of ${amount(limit)} used. ${advice}`
}
