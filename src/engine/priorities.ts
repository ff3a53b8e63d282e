import { dependenciesOf, type Stage } from '../graph/stage.js'
import { CheckoutMemory } from '../store/checkout-memory.js'
import type { Store } from '../store/store.js'
import { once } from '../support/collections.js'
import type { Plan } from './plan.js'

// What a stage that has never run is taken to cost.
const UNKNOWN_MILLISECONDS = 1000

/** Puts the critical path first: a stage's priority is the longest recorded time from its start to the run's end. */
export class Priorities {
  readonly #plan: Plan
  readonly times: CheckoutMemory<number>

  constructor(plan: Plan, store: Store) {
    this.#plan = plan
    this.times = new CheckoutMemory(store.checkoutDirectory, 'times')
  }

  of({ name }: Stage): number {
    return this.#all().get(name) ?? 0
  }

  readonly #all = once(() => {
    const priorities = new Map<string, number>()
    const afterwards = new Map<string, number>()
    for (const stage of this.#plan.stages.toSorted((a, b) => b.traits.depth - a.traits.depth)) {
      const isFree = stage.kindName === 'group' || stage.kindName === 'pipeline'
      const priority =
        (isFree ? 0 : (this.times.last(stage.name) ?? UNKNOWN_MILLISECONDS)) + (afterwards.get(stage.name) ?? 0)
      priorities.set(stage.name, priority)
      for (const need of dependenciesOf(stage)) afterwards.set(need, Math.max(afterwards.get(need) ?? 0, priority))
    }
    return priorities
  })
}
