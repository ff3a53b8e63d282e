import type { Answer, GateFailure } from '../engine/kind.js'
import { clip, fenced, listed } from '../support/words.js'

const ONE_FAILURE = 12_000
const ALL_FAILURES = 36_000

export interface Rules {
  protect?: string[] | undefined
  only?: string[] | undefined
}

export function developBriefing({ protect, only }: Rules): string {
  return [
    `You are working alone in a copy of a repository, which is the working directory. Nobody can answer questions, so make
sensible choices and say what they were. If there is an AGENTS.md or a CLAUDE.md, follow it.

Edit the files to do what is asked, completely, and nothing besides. Stay inside this copy. You need not commit: the files
as you leave them are your change. It is then tested and reviewed by others, so saying that it works counts for nothing.
Never get past a check by deleting, skipping or loosening a test, or by special-casing it. If a check or a finding is
wrong, leave it and say why. End with a few sentences on what you changed.`,
    'Leave the Unison config and its prompt files alone.',
    protect?.length ? `Do not touch these paths (from the repository's root): ${protect.join(', ')}` : '',
    only ? `Touch only these paths (from the repository's root): ${only.join(', ')}` : '',
  ]
    .filter(Boolean)
    .join('\n')
}

export const NO_TASK = '## The task\nSome checks fail on this code. Find the causes and fix them.'

export interface Situation {
  round: number
  rounds: number
  /** The round whose edits are in the worktree. */
  candidate: Answer | undefined
  refusal: string | undefined
  failures: GateFailure[]
  /** Findings from a review that could not be repeated, because commands failed first. */
  carriedFindings: string
}

/** All that a fresh agent must know to go on. Its size is bounded, however many rounds have passed. */
export function describeSituation({ round, rounds, candidate, refusal, failures, carriedFindings }: Situation): string {
  const share = Math.min(ONE_FAILURE, Math.max(Math.floor(ALL_FAILURES / failures.length), 1000))
  const shown = failures.slice(0, Math.floor(ALL_FAILURES / share))
  const unshown = failures.slice(shown.length).map(({ stage }) => stage)
  const progress = candidate && [
    `## Work so far\nThis is round ${round} of at most ${rounds}. The edits of earlier rounds are already in place.`,
    `Files changed: ${
      listed(
        candidate.files.map(({ path }) => path),
        50,
      ) || 'none'
    }`,
    candidate.text && `The last round ended with:\n${fenced(clip(candidate.text, 2000))}`,
  ]
  return [
    progress?.filter(Boolean).join('\n'),
    refusal &&
      `## The last round was refused\n${refusal} All of its edits were thrown away. Do the work without touching those files.`,
    ...shown.map(({ stage, feedback }) => `## The check "${stage}" failed\n${fenced(clip(feedback, share))}`),
    unshown.length > 0 && `These checks failed too: ${listed(unshown, 50)}`,
    carriedFindings &&
      `## Findings of the last review\nMake sure that each has been dealt with.\n${fenced(carriedFindings)}`,
  ]
    .filter(Boolean)
    .join('\n\n')
}

export const keptFindings = (failures: GateFailure[]): string =>
  clip(
    failures
      .filter(({ isReview }) => isReview)
      .map(({ feedback }) => feedback)
      .join('\n\n'),
    ONE_FAILURE,
  )

/** Keeps a review from starting afresh each round, which is how reviews fail to converge. */
export function describeEarlierReview(findings: string, patches: string[]): string {
  return `## An earlier review of this change
It asked for what follows. Check each point first, and report it again only if it still holds. Then look for defects in the
latest edits. Raise something new about the older code only if it is critical or high.
${fenced(findings)}

## The latest edits
${fenced(clip(patches.join(''), 30_000), 'diff')}`
}
