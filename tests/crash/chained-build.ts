// A plan, then a pipeline with two parallel loops of two rounds each, then a pipeline that builds on their merge.
import { readFileSync } from 'node:fs'
import { createRepository, type Repository } from '../rig/index.js'

// Each call has a name, which it writes down as it starts and gives as its answer. It leaves a process behind too.
const AGENT = `begin() { name=$1; echo "$ATTEMPT $name" >> "$HOME/calls"; setsid sleep 600 >/dev/null 2>&1 & }
prompt=$(cat)
part=\${prompt##*Count in }; part=\${part%%.count*}
case $1 in
  plan) begin plan; echo "<$name>";;
  develop)
    read -r count < $part.count; begin "$part round $((count + 1))"
    echo $((count + 1)) > $part.count; cat ./*.count > $part.seen; echo "<$name>";;
  review)
    read -r count < $part.count; begin "$part review $count"
    verdict=pass findings=
    [ $count = 2 ] || verdict=request_changes findings='{"severity":"high","file":null,"line":null,"message":"More"}'
    echo "{\\"verdict\\":\\"$verdict\\",\\"summary\\":\\"<$name>\\",\\"findings\\":[$findings]}";;
esac`

const agent = (role: string) => ({ runtime: 'command', command: ['sh', '-c', AGENT, 'agent', role] })

const loop = (part: string, until: string[]) => ({
  develop: 'dev',
  prompt: `{{params.plan}} Count in ${part}.count`,
  until,
})

const child = (stages) =>
  JSON.stringify({ params: { plan: {} }, agents: { dev: agent('develop'), critic: agent('review') }, stages })

const FILES = {
  ...Object.fromEntries(['left', 'right', 'last'].map((part) => [`${part}.count`, '0\n'])),
  '.gitignore': 'out/\n',
  'notes.txt': 'committed\n',
  'first.json': child({
    compile: { run: 'mkdir -p out && cat *.count > out/counts', inputs: ['*.count'], outputs: ['out/**'] },
    check: { run: 'cat *.count | sort > /dev/null && grep -q 2 out/counts', needs: ['compile'], cache: true },
    review: { review: 'critic' },
    left: loop('left', ['review']),
    right: loop('right', ['check']),
    both: { needs: ['left', 'right'] },
  }),
  'second.json': child({ review: { review: 'critic' }, last: loop('last', ['review']) }),
}

/** The checkout has staged, unstaged and untracked work. */
export function createChainedBuild() {
  const repository = createRepository(FILES)
  repository.write({ 'staged.txt': 'staged\n' })
  repository.git('add', 'staged.txt')
  repository.write({ 'notes.txt': 'edited\n' })
  repository.outside.write({ 'home/calls': '' })
  repository.configure({
    agents: { planner: agent('plan') },
    stages: {
      plan: { ask: 'planner', prompt: 'Plan' },
      first: { pipeline: './first.json', with: { plan: '{{plan.text}}' } },
      second: { pipeline: './second.json', with: { plan: '{{plan.text}}' }, needs: ['first'] },
    },
  })
  return repository
}

/** The names of the calls that were started with this value of ATTEMPT. */
export const startedCalls = (repository: Repository, attempt: string) =>
  repository.outside
    .read('home/calls')
    .split('\n')
    .filter((line) => line.startsWith(`${attempt} `))
    .map((line) => line.slice(attempt.length + 1))

/** The names of the calls whose answers are in the store. */
export function recordedCalls(repository: Repository) {
  const paths = repository.exists('.git/unison/results') ? repository.stored('results') : []
  return paths
    .filter((path) => !path.endsWith('.tmp'))
    .map((path) => JSON.parse(readFileSync(path, 'utf8').split('\n')[1]))
    .filter(({ manifest }) => manifest.type === 'call')
    .map(({ result }) => /<(.*)>/.exec(result.text)[1])
}
