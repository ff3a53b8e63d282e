import { posix } from 'node:path'
import type { ReviewStage, Severity } from '../config/types.js'
import {
  describeFinding,
  distinctFindings,
  type Finding,
  type ReportedFinding,
  SEVERITIES,
} from '../engine/findings.js'
import type { Diff, StageContext, StageKind } from '../engine/kind.js'
import type { Outcome } from '../engine/outcome.js'
import { withoutWorktree } from '../git/worktree.js'
import { allFinished, toArray, unique } from '../support/collections.js'
import { count, fenced, listed } from '../support/words.js'
import { changedTestsSection, REVIEW_BRIEFING, REVIEW_SCHEMA } from './review-prompt.js'
import { splitDiff } from './split-diff.js'

interface Review {
  verdict: 'pass' | 'request_changes' | 'unable'
  summary: string
  findings: Pick<ReportedFinding, 'severity' | 'file' | 'line' | 'message'>[]
}

/** What one reviewer said, of each part of the diff. */
interface Opinion {
  reviewer: string
  reviews: Review[]
}

export const review: StageKind<ReviewStage> = {
  fields: { review: 'agent', prompt: 'text', inputs: 'globs' },
  isGate: true,
  outputs: () => ['verdict', 'findings', 'text'],
  mostCalls: (stage) => 2 * toArray(stage.review).length,

  async run(stage, context) {
    const base = context.judging?.base
      ? { id: context.judging.base.id, label: 'the start of the task' }
      : await context.git.branchBase()
    const diff = await context.git.diff(base.id, context.tree.id)
    const unread = diff.leftOut.length > 0 ? `; not reviewed: ${listed(diff.leftOut)}` : ''
    if (diff.files.length === 0) {
      const outputs = { verdict: 'pass', findings: [], text: 'Nothing to review.' }
      return { status: 'passed', outputs, message: `nothing to review against ${base.label}${unread}` }
    }
    const opinions = await gatherOpinions(stage, diff, context)
    for (const { reviewer, reviews } of opinions) {
      const refusal = reviews.find(({ verdict }) => verdict === 'unable')
      if (refusal)
        return {
          status: 'halted',
          reason: 'no-verdict',
          message: `${reviewer} was unable to review: ${refusal.summary}`,
        }
    }
    return judge(stage, opinions, context, `${count(diff.files.length, 'file')} against ${base.label}${unread}`)
  },
}

function gatherOpinions(stage: ReviewStage, diff: Diff, context: StageContext): Promise<Opinion[]> {
  const parts = splitDiff(diff.patches)
  const reviewers = toArray<string>(stage.review)
  const { task, earlier } = context.judging ?? {}
  const askAbout = async (reviewer: string, seat: number, part: string, index: number) => {
    const which = parts.length > 1 ? `part ${index + 1} of ${parts.length}` : ''
    const answer = await context.agent({
      agent: reviewer,
      label: [reviewers.length > 1 ? `reviewer ${seat + 1}` : '', which].filter(Boolean).join(', '),
      briefing: REVIEW_BRIEFING,
      prompt: {
        prompt: stage.prompt ? `## What to look at in this project\n${stage.prompt}` : '',
        task: task ? `## The task that the change is meant to do\n${task}` : '',
        tests: changedTestsSection(diff.files),
        diff: `## The diff${which && `, ${which}\nOthers review the other parts. Judge this one, and read the rest as you need.`}\n${fenced(part, 'diff')}`,
      },
      context: earlier,
      // An agent that is listed twice gives two opinions.
      key: { seat: reviewers.slice(0, seat).filter((other) => other === reviewer).length },
      schema: REVIEW_SCHEMA,
      isFinal: (json) => (json as Review).verdict !== 'unable',
    })
    return answer.json as Review
  }
  return allFinished(
    reviewers.map(async (reviewer, seat) => ({
      reviewer,
      reviews: await allFinished(parts.map((part, index) => askAbout(reviewer, seat, part, index))),
    })),
  )
}

async function judge(stage: ReviewStage, opinions: Opinion[], context: StageContext, range: string): Promise<Outcome> {
  const reported = opinions.map((opinion) =>
    opinion.reviews.flatMap((each) => findingsOf(each, opinion.reviewer, stage.blockOn ?? 'high')),
  )
  const numbered = context.findings(await withSources(reported.flat(), context))
  const isOpen = (finding: Finding) => finding.isBlocking && !finding.dismissal
  const remaining = [...numbered]
  const objectors = reported.filter(({ length }) => remaining.splice(0, length).some(isOpen)).length
  const hasPassed = stage.quorum === 'majority' ? objectors < opinions.length / 2 : objectors === 0
  const findings = distinctFindings(numbered).filter((finding) => !finding.dismissal)
  const summaries = unique(
    opinions.flatMap(({ reviewer, reviews }) => reviews.map(({ summary }) => `${reviewer}: ${summary}`)),
  )
  const text = [summaries.join('\n'), ...findings.map(describeFinding)].join('\n\n')
  const outputs = {
    verdict: hasPassed ? 'pass' : 'request_changes',
    findings: findings.map(({ id, severity, file, line, message }) => ({ id, severity, file, line, message })),
    text,
  }
  if (hasPassed) return { status: 'passed', outputs, message: `${range}, ${count(findings.length, 'finding')}` }
  const open = findings.filter(isOpen)
  return {
    status: 'failed',
    message: `Changes were requested (${range}).\n${summaries.join('\n')}`,
    outputs,
    feedback: text,
    signature: JSON.stringify(unique(open.map(({ fingerprint }) => fingerprint)).sort()),
    next: `unison dismiss ${open[0]?.id} --reason "…"   # if it is wrong; otherwise fix it and build again`,
  }
}

/** Marks the findings that a rejection rests on, so that dismissing them all ends it. */
function findingsOf({ verdict, summary, findings }: Review, reviewer: string, blockOn: Severity): ReportedFinding[] {
  const isGrave = ({ severity }: { severity: Severity }) => SEVERITIES.indexOf(severity) <= SEVERITIES.indexOf(blockOn)
  const isRejection = verdict === 'request_changes'
  const bareRejection = {
    severity: blockOn,
    file: null,
    line: null,
    message: summary || 'Changes were requested, with no reason.',
  }
  const all = isRejection && findings.length === 0 ? [bareRejection] : findings
  const restsOnAll = isRejection && !all.some(isGrave)
  return all
    .toSorted((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity))
    .map((finding) => ({ ...finding, reviewer, isBlocking: restsOnAll || isGrave(finding) }))
}

/** A reviewer may give a path from the root, from the folder that it started in, or with its worktree in front. */
function possiblePaths(file: string, agentFolder: string): string[] {
  const path = withoutWorktree(posix.normalize(file))
  return unique([path, posix.join(agentFolder, path)])
}

/** Adds the lines around each finding. */
async function withSources(findings: ReportedFinding[], { git, tree }: StageContext): Promise<ReportedFinding[]> {
  const candidates = (file: string | null) => (file ? possiblePaths(file, git.agentFolder) : [])
  const paths = unique(findings.flatMap(({ file }) => candidates(file)))
  const contents = await git.read(tree, paths)
  const files = new Map(paths.map((path, index) => [path, contents[index]]))
  return findings.map((finding) => {
    const file = candidates(finding.file).find((path) => files.get(path) !== undefined)
    const line = finding.line !== null && finding.line > 0 ? finding.line : null
    const lines =
      files
        .get(file ?? '')
        ?.replace(/\r?\n$/, '')
        .split(/\r?\n/) ?? []
    if (!file || !line || line > lines.length) return { ...finding, file: file ?? finding.file, line }
    const start = Math.max(line - 2, 1)
    return {
      ...finding,
      file,
      source: { start, lines: lines.slice(start - 1, line + 2).map((text) => text.slice(0, 200)) },
    }
  })
}
