import type { Stage } from '../graph/stage.js'

/** One item of a stage with `each`. */
export interface Binding {
  owner: string
  item: unknown
  label: string
  /** Set on the way into the owner's gates, which see the item too. */
  isForGates: boolean
}

/** The items that a stage is being built for, outermost first. */
export type Scope = Binding[]

/** The part of a dependant's scope that reaches a stage. */
export const scopeFor = (stage: Stage, scope: Scope): Scope =>
  scope.filter(
    ({ owner, isForGates }) => stage.unit.parents.includes(owner) || (isForGates && stage.traits.followsTree),
  )

export const gateScope = (scope: Scope): Scope => scope.map((binding) => ({ ...binding, isForGates: true }))

/** True for a stage with `each` as a whole, as opposed to one of its instances. */
export const standsForInstances = (stage: Stage, scope: Scope): boolean =>
  stage.each !== undefined && !scope.some(({ owner }) => owner === stage.name)

/** As in `migrate[a.js]`, `test[a.js]` for its gate, or `service[api]/build` inside a pipeline. */
export function instanceName(stage: Stage, scope: Scope): string {
  let name = stage.name
  let suffix = ''
  for (const { owner, label } of scope.toReversed()) {
    if (!stage.unit.parents.includes(owner)) suffix = `[${label}]${suffix}`
    else if (!stage.isAdded) name = `${name.slice(0, owner.length)}[${label}]${name.slice(owner.length)}`
  }
  return name + suffix
}
