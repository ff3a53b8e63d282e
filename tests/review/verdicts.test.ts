import { expect, test } from 'vitest'
import { finding, hold, pass, reject } from '../rig/index.js'
import { filesIn, reviewedBranch } from './branch.js'

const AT_LINE_FOUR = { file: 'src/app.js', line: 4 }

test('a pass with a finding at blockOn is a rejection, and changing blockOn costs no call (A12)', async () => {
  const { review, configure } = reviewedBranch(() =>
    pass([finding('It is slow', { severity: 'medium', ...AT_LINE_FOUR })]),
  )
  const { code, output } = await review()
  expect(code).toBe(0)
  expect(output).toMatch(/F1 +medium +src\/app\.js:4.*\n +It is slow\n.*2 \| two\n.*\n +> +4 \| four\n/)
  configure({ blockOn: 'medium' })
  expect(await review()).toMatchObject({
    code: 1,
    calls: 0,
    stages: { review: { outputs: { verdict: 'request_changes' } } },
  })
})

test('reviewers work at once; all must pass, or a majority, and either way all must answer', async () => {
  const { repository, reviewer, review, configure } = reviewedBranch(hold)
  const agents = { second: { ...reviewer.agent, model: 'second' }, third: { ...reviewer.agent, model: 'third' } }
  configure({ review: ['critic', 'second', 'third'] }, agents)
  const run = review()
  await reviewer.call(3)
  for (const call of reviewer.calls) call.finish(call.env.UNISON_MODEL === 'third' ? reject('No') : pass())
  expect(await run).toMatchObject({ code: 1, calls: 3 })
  configure({ review: ['critic', 'second', 'third'], quorum: 'majority' }, agents)
  expect(await review()).toMatchObject({ code: 0, calls: 0 })
  configure({ review: ['critic', 'third'], quorum: 'majority' }, agents)
  expect(await review()).toMatchObject({ code: 1, calls: 0 })
  const silent = repository.standIn(() => ({ exit: 1 })).agent
  configure({ review: ['critic', 'second', 'silent'], quorum: 'majority' }, { ...agents, silent })
  expect(await review()).toMatchObject({ code: 2, calls: 1 })
})

test('two agents with the same settings give two opinions', async () => {
  const { reviewer, review, configure } = reviewedBranch((call) => (call.number === 1 ? pass() : reject('No')))
  configure({ review: ['critic', 'twin'] }, { twin: reviewer.agent })
  expect(await review()).toMatchObject({ code: 1, calls: 2 })
})

test('a large diff is split over calls with no line lost, and one rejected part rejects (A22)', async () => {
  const lines = Array.from({ length: 9000 }, (_, index) => `row ${index + 1} of a table that goes on and on`)
  const { repository, reviewer, review } = reviewedBranch(({ prompt }) =>
    prompt.includes('+row 8000 ') ? reject('A wrong row') : pass(),
  )
  repository.write({ 'table.txt': `${lines.join('\n')}\n` })
  expect((await review('--dry-run')).mostCalls).toBeGreaterThanOrEqual(8)
  expect((await review()).code).toBe(1)
  const parts = reviewer.calls.filter((call) => filesIn(call).includes('table.txt')).map(({ prompt }) => prompt)
  expect(parts.length).toBe(4)
  expect(parts.flatMap((part) => part.match(/(?<=^\+)row .*/gm)).sort()).toEqual(lines.toSorted())
  const continuations = parts.flatMap((part) => [...part.matchAll(/continued at line (\d+) @@\n\+row (\d+)/g)])
  expect(continuations.map(([, said, real]) => said === real)).toEqual([true, true, true])
})

test('a rejection ends, at no cost, when all the findings behind it are dismissed', async () => {
  const nit = finding('A nit', { severity: 'low' })
  const { repository, reviewer, review } = reviewedBranch(() =>
    reject(nit, finding('It leaks', AT_LINE_FOUR), 'It races'),
  )
  expect((await review()).next).toContain('unison dismiss F1')
  expect((await repository.unison('dismiss F1')).stderr).toContain('needs a reason')
  expect((await repository.unison('dismiss F9 --reason no')).stderr).toContain('no finding F9')
  await repository.unison('dismiss F1 --reason freed')
  expect(await review()).toMatchObject({ code: 1, calls: 0, next: expect.stringContaining('dismiss F2') })
  await repository.unison('dismiss f2 --reason locked')
  expect(JSON.parse(repository.read('unison.dismissals.json')).dismissals).toMatchObject([
    { file: 'src/app.js', message: 'It leaks', reason: 'freed' },
    { file: null, message: 'It races', reason: 'locked' },
  ])
  repository.commit()
  expect(await review()).toMatchObject({
    code: 0,
    stages: { review: { outputs: { findings: [{ message: 'A nit' }] } } },
  })
  expect(reviewer.count).toBe(1)
})

test('`dismiss` finds the findings after another stage has been built', async () => {
  const { repository, review } = reviewedBranch(() => reject('It leaks'), {}, { lint: { run: 'true' } })
  await review()
  await repository.build('lint')
  expect((await repository.unison('dismiss F1 --reason freed')).output).toMatch(
    /Dismissed F1.*\nNext: unison build.* review/,
  )
})

test('a finding that two reviewers make is shown once, at its gravest', async () => {
  const { reviewer, review, configure } = reviewedBranch(({ env }) =>
    pass([finding('It leaks', { ...AT_LINE_FOUR, severity: env.UNISON_MODEL ?? 'critical' })]),
  )
  configure({ review: ['critic', 'mild'] }, { mild: { ...reviewer.agent, model: 'low' } })
  const { code, output } = await review()
  expect(code).toBe(1)
  expect(output.match(/^F\d +\w+/gm)).toEqual(['F1  critical'])
})

test("a finding that gives the worktree's absolute path is placed in the repository", async () => {
  const { review } = reviewedBranch((call) => reject(finding('It leaks', { file: call.path('src/app.js'), line: 4 })))
  expect((await review()).stages.review.findings).toMatchObject([{ ...AT_LINE_FOUR, source: { start: 2 } }])
})

test('the three reports give each finding its place, and keep its text as text', async () => {
  const message = '100% <b>bad</b> @team\n::error::forged'
  const { repository } = reviewedBranch(() =>
    reject(finding(message, AT_LINE_FOUR), finding('A nit', { severity: 'low' })),
  )
  const report = async (format) => {
    const { code, stdout } = await repository.unison(`build review --report ${format}`)
    expect(code).toBe(1)
    return stdout
  }
  const markdown = await report('markdown')
  expect(markdown).toMatch(/^# Unison: failed\n.*### F1 high src\/app\.js:4\n.*\n4 \| four\n/s)
  expect(markdown).not.toMatch(/<b>|@team/)
  expect((await report('github')).trimEnd().split('\n')).toEqual([
    expect.stringMatching(/^::error file=src\/app\.js,line=4,title=F1 high::100%25 <b>bad<\/b> @team%0A/),
    '::notice title=F2 low::A nit',
    expect.stringMatching(/^::error title=review failed::/),
  ])
  const physicalLocation = { artifactLocation: { uri: 'src/app.js' }, region: { startLine: 4 } }
  expect(JSON.parse(await report('sarif')).runs).toMatchObject([
    {
      invocations: [{ executionSuccessful: true }],
      results: [{ level: 'error', message: { text: message }, locations: [{ physicalLocation }] }, { level: 'note' }],
    },
  ])
})
