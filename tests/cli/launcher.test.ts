import { spawn } from 'node:child_process'
import { cpSync } from 'node:fs'
import { expect, test } from 'vitest'
import { createRepository, follow, PROJECT } from '../rig/index.js'

test('a build goes on when a stage deletes the copy of Unison that runs it', async () => {
  const repository = createRepository({ '.gitignore': 'tool\n', 'a.txt': '' })
  cpSync(`${PROJECT}/dist`, repository.path('tool'), { recursive: true })
  repository.configure({
    stages: { wipe: { run: 'rm -r tool' }, test: { run: 'true', inputs: ['*.txt'], needs: ['wipe'] } },
  })
  const child = spawn(process.execPath, ['tool/unison.cjs', 'build', 'test'], {
    cwd: repository.root,
    env: repository.env,
  })
  expect(await follow(child).done).toMatchObject({ code: 0, stderr: '' })
})
