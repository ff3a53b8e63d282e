import { defineKind, definePlugin, type ReportedFinding } from 'unison-build/plugin'

const forbid = defineKind<{ forbid: string }>({
  schema: { properties: { forbid: { type: 'string', minLength: 1 } } },
  fields: { forbid: 'text' },
  isGate: true,
  outputs: () => [],

  async run({ forbid: text }, { git, tree, judging, findings }) {
    // As the gate of a task it judges that task's change, and otherwise the whole branch.
    const base = judging?.base ?? (await git.branchBase())
    const paths = (await git.changedPaths(base.id, tree.id)).filter((path) => !git.isOwnFile(path))
    const contents = await git.read(tree, paths)
    const found = findings(paths.flatMap((path, index) => occurrences(text, path, contents[index])))
    const open = found.filter(({ dismissal }) => !dismissal)
    if (open.length === 0) return { status: 'passed' }
    return { status: 'failed', message: open.map(({ file, line, message }) => `${file}:${line} ${message}`).join('\n') }
  },
})

function occurrences(text: string, file: string, content = ''): ReportedFinding[] {
  const finding = {
    severity: 'high',
    file,
    message: `Remove "${text}".`,
    reviewer: 'forbid',
    isBlocking: true,
  } as const
  return content.split('\n').flatMap((line, index) => (line.includes(text) ? [{ ...finding, line: index + 1 }] : []))
}

export default definePlugin({ name: 'forbid', kinds: { forbid } })
