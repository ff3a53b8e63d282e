import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createRepository } from '../rig/index.js'

function asking(handler, stages, files?) {
  const repository = createRepository(files)
  const adviser = repository.standIn(handler)
  const configure = (more = {}) =>
    repository.configure({
      params: { topic: { default: 'locks' } },
      agents: { adviser: adviser.agent },
      stages,
      ...more,
    })
  configure()
  return { repository, adviser, configure }
}

test('refs carry params and fields of an answer into later prompts, and are never expanded twice', async () => {
  const steps = { type: 'array', items: { type: 'string' } }
  const plan = { title: '{{params.topic}}', steps: ['first', 'second'] }
  const { repository, adviser } = asking(
    (call) => (call.stage === 'plan' ? plan : 'The essay.'),
    {
      plan: {
        ask: 'adviser',
        prompt: 'Plan {{params.topic}}',
        schema: { type: 'object', properties: { title: {}, steps } },
      },
      essay: { ask: 'adviser', promptFile: 'essay.md', with: { step: '{{plan.json.steps.1}}' } },
    },
    { 'essay.md': 'Write {{plan.json.title}}, {{ step }}, \\{{literal}}\n' },
  )
  expect((await repository.unison('build essay -p topic=a=b')).stdout).toContain('\nThe essay.\n')
  expect(adviser.calls[0].prompt).toContain('Plan a=b')
  expect(adviser.calls[1].prompt).toContain('Write {{params.topic}}, second, {{literal}}')
  expect(await repository.build('essay')).toMatchObject({
    calls: 1,
    stages: { plan: { outputs: { json: plan } }, essay: { cached: true } },
  })
})

test('a large answer full of shell syntax reaches a prompt and a command unharmed (A22, A23)', async () => {
  const answer = `'; touch hacked; "$(touch hacked)" \`touch hacked\` $& ${'é'.repeat(300_000)}`
  const { repository, adviser } = asking(() => answer, {
    draft: { ask: 'adviser', prompt: 'Draft' },
    check: { ask: 'adviser', prompt: 'Check {{draft.text}}' },
    save: { run: 'cat "$UNISON_DRAFT_FILE" > ../saved', with: { draft: '{{draft.text}}' } },
  })
  expect((await repository.build('check save')).code).toBe(0)
  expect(adviser.calls[1].prompt.includes(answer)).toBe(true)
  expect(readFileSync(repository.outside.path('saved'), 'utf8') === answer).toBe(true)
  expect(repository.exists('hacked')).toBe(false)
})

test('an answer that breaks the schema, or is empty, halts and is not cached (A13, A25)', async () => {
  const schema = { type: 'object', required: ['size'], properties: { size: { type: 'integer' } } }
  const { repository, adviser } = asking((call) => (call.stage === 'size' ? { size: 'large' } : ' \n'), {
    size: { ask: 'adviser', prompt: 'How large?', schema },
    name: { ask: 'adviser', prompt: 'What name?' },
  })
  const halted = { status: 'halted' }
  expect(await repository.build('size name -k')).toMatchObject({ code: 2, stages: { size: halted, name: halted } })
  adviser.handler = () => ({ size: 3 })
  expect(await repository.build('size name')).toMatchObject({ code: 0, calls: 2 })
})

test('a call is keyed by the whole tree less the config, unless `inputs` narrows it', async () => {
  const { repository, configure } = asking(() => 'Yes.', {
    whole: { ask: 'adviser', prompt: 'Is it all good?' },
    narrow: { ask: 'adviser', prompt: 'Is the source good?', inputs: ['src/**'] },
  })
  await repository.build('whole narrow')
  configure({ limits: { calls: 9 } })
  expect((await repository.build('whole narrow')).calls).toBe(0)
  repository.write({ notes: 'new' })
  expect((await repository.build('whole narrow')).stages).toMatchObject({
    whole: { cached: false, reason: 'notes added' },
    narrow: { cached: true },
  })
})

test('--model and --switch change the agent for one run, and a missing CLI is reported before anything runs', async () => {
  const { repository, adviser } = asking(() => 'Yes.', {
    first: { run: 'echo ran >> ../log' },
    advice: { ask: 'adviser', prompt: 'Well?', needs: ['first'] },
  })
  const missing = await repository.build('advice --switch adviser:codex')
  expect(missing).toMatchObject({ code: 1, output: expect.stringMatching(/`codex`.*not installed/) })
  expect(repository.outside.exists('log')).toBe(false)
  await repository.build('advice')
  expect((await repository.build('advice --model adviser:vendor:large')).stages.advice.reason).toBe(
    "the agent's model changed",
  )
  expect(adviser.calls.map(({ env }) => env.UNISON_MODEL)).toEqual([undefined, 'vendor:large'])
})
