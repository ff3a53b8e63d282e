// Random graphs whose commands write down exactly what they are entitled to read.
import fc from 'fast-check'

export const FOLDERS = ['src/a', 'src/b', 'src/a/deep']

// Shell built-ins where possible, since a build runs this for every file of every stage.
const DESCRIBE = `while read -r path; do
  if [ -L "$path" ]; then echo "$path -> $(readlink "$path")"; elif [ ! -e "$path" ]; then continue; fi
  if [ -L "$path" ] && [ "$1" = unfollowed ]; then continue; fi
  if [ -f "$path" ]; then read -r line < "$path"; [ -x "$path" ] && line="$line, executable"; echo "$path: $line"; fi
done`

const unignored = (paths: string) =>
  `git -c core.quotePath=false ls-files --cached --others --exclude-standard -- ${paths} | sort -u`

const onDisk = (folders: string[]) => `find ${folders.join(' ')} ! -type d 2>/dev/null | sort -u`

export const SCRIPTS = { 'describe.sh': DESCRIBE }

/** What an agent sees of the tree. A link's target may be ignored, and so be missing from its worktree. */
export const SURVEY = `${unignored('src')} | sh describe.sh unfollowed; echo end`

export const graphs = fc.record({
  stages: fc.array(
    fc.record({
      reads: fc.constantFrom('globs', 'unignored', 'everything'),
      folders: fc.subarray(FOLDERS, { minLength: 1 }),
      // Its folders are named by a chain of file sets, and not by its own `inputs`.
      usesFileSets: fc.boolean(),
      needs: fc.uniqueArray(fc.nat(4), { maxLength: 2 }),
      // Its output often stays the same when its input changes, which stops a rebuild early.
      isLossy: fc.boolean(),
    }),
    { minLength: 2, maxLength: 5 },
  ),
  hasAgent: fc.boolean(),
})

/** The config, and its command lines in an order that a shell can run them in. */
export function realize({ stages, hasAgent }) {
  const commands = stages.map(commandStage)
  const named = Object.fromEntries(commands.map((stage, index) => [`s${index}`, stage]))
  const all = { ...named, ...(hasAgent && { survey: { ask: 'reader', prompt: 'Describe the tree' } }) }
  const agents = { reader: { runtime: 'command', command: ['sh', '-c', SURVEY] } }
  const fileSets = Object.fromEntries(stages.flatMap(fileSetsOf))
  return {
    config: { agents, stages: { ...all, ...fileSets }, default: Object.keys(all) },
    lines: commands.map(({ run }) => run),
  }
}

const selection = (reads: string, folders: string[]) => ({
  inputs: folders.map((folder) => `${folder}/**`),
  skipIgnored: reads === 'unignored',
})

function fileSetsOf({ reads, folders, usesFileSets }, index: number) {
  if (!usesFileSets || reads === 'everything') return []
  const name = (position: number) => `files-${index}-${position}`
  // The last needs the first, since file sets may form a cycle.
  const needs = (position: number) => (folders.length > 1 ? [name((position + 1) % folders.length)] : [])
  return folders.map((folder, position) => [name(position), { ...selection(reads, [folder]), needs: needs(position) }])
}

function commandStage(stage, index: number) {
  const { reads, folders, needs, isLossy } = stage
  const earlier = needs.filter((need) => need < index).map((need) => `s${need}`)
  const list = { globs: onDisk(folders), unignored: unignored(folders.join(' ')), everything: unignored('src') }[reads]
  const fileSet = fileSetsOf(stage, index)[0]?.[0]
  const keys = fileSet ? { inputs: ['describe.sh'] } : reads === 'everything' ? {} : selection(reads, folders)
  const output = `out/s${index}`
  const upstream = earlier.map((name) => `; cat out/${name}/report`).join('')
  const run = [
    `mkdir -p ${output}`,
    `{ ${list} | sh describe.sh${upstream}; } ${isLossy ? '| wc -l ' : ''}> ${output}/report`,
    `echo tool > ${output}/tool-$(( $(wc -l < ${output}/report) % 3 ))`,
    `chmod +x ${output}/tool-*`,
    `ln -s report ${output}/link`,
  ].join(' && ')
  return { run, ...keys, needs: fileSet ? [...earlier, fileSet] : earlier, outputs: [`${output}/**`] }
}
