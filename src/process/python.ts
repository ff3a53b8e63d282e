import { execFileSync } from 'node:child_process'
import { existsSync } from 'node:fs'
import { delimiter, join, relative } from 'node:path'
import { remember, unique } from '../support/collections.js'
import { isWithin } from '../support/disk.js'
import { type Environment, findExecutable, inheritedEnvironment } from './environment.js'

// An editable install adds a folder to sys.path, or installs a finder that maps packages to folders.
const QUERY = `import os, sys
finders = [module for name, module in list(sys.modules.items()) if name.startswith("__editable__")]
mapped = [os.path.dirname(path) for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
print("\\n".join(os.path.realpath(path) for path in sys.path + mapped if path and "site-packages" not in path))`

const found = new Map<string, string[]>()

/** The folders of the checkout that the user's Python imports from, by their path in it. */
function editableFolders(checkout: string, cwd: string): string[] {
  const isPython = unique(['', cwd]).some((folder) =>
    ['pyproject.toml', 'setup.py'].some((name) => existsSync(join(checkout, folder, name))),
  )
  const python = isPython && (findExecutable('python3', '.') ?? findExecutable('python', '.'))
  if (!python) return []
  return remember(found, checkout, () => {
    try {
      const paths = execFileSync(python, ['-c', QUERY], {
        cwd: checkout,
        env: inheritedEnvironment(),
        stdio: 'pipe',
        timeout: 10_000,
      })
      return unique(`${paths}`.split('\n').filter((path) => isWithin(path, checkout))).map((path) =>
        relative(checkout, path),
      )
    } catch {
      // An interpreter that cannot start imports nothing.
      return []
    }
  })
}

/**
 * A Python environment outside the repository may have the checkout installed as editable. Unless the worktree's
 * folders come first, a gate would import the checkout's code and pass falsely.
 */
export function shadowEditableInstalls(
  environment: Environment,
  checkout: string,
  worktree: string,
  cwd: string,
): void {
  const folders = editableFolders(checkout, cwd).map((folder) => join(worktree, folder))
  if (folders.length > 0)
    environment.PYTHONPATH = unique([...(environment.PYTHONPATH?.split(delimiter) ?? []), ...folders]).join(delimiter)
}
