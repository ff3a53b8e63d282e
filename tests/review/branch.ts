import { createRepository, pass } from '../rig/index.js'

export const SOURCE = 'one\ntwo\nthree\nfour\nfive\nsix\n'

/** A branch with one commit, and a `review` stage whose reviewer the test scripts. */
export function reviewedBranch(handler = () => pass(), review = {}, stages = {}) {
  const repository = createRepository({ 'README.md': 'A project\n', 'tests/old.test.js': 'strict\n' })
  const reviewer = repository.standIn(handler)
  const configure = (more = {}, agents = {}) =>
    repository.configure({
      agents: { critic: reviewer.agent, ...agents },
      stages: { review: { review: 'critic', ...review, ...more }, ...stages },
    })
  configure()
  repository.commit()
  repository.git('switch', '--create', 'feature')
  repository.commit({ 'src/app.js': SOURCE })
  return {
    repository,
    reviewer,
    configure,
    review: (words = '', options?) => repository.build(`review ${words}`, options),
  }
}

/** The files in the diff that a reviewer was sent. */
export const filesIn = ({ prompt }) => [...prompt.matchAll(/^diff --git a\/(\S+)/gm)].map(([, path]) => path)
