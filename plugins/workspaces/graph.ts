// How stages are named, and how the edges between them are followed.

export const stageName = (packageName: string, task: string): string => `${packageName}#${task}`

/** The package of `package#task`. A script's name may hold "#", but a package's may not. */
export function packageOf(name: string): string | undefined {
  const end = name.indexOf('#')
  return end > 0 ? name.slice(0, end) : undefined
}

/** The starts and all that they lead to, each once, whatever cycles there are. */
export function reachableFrom<Node>(starts: Iterable<Node>, next: (node: Node) => Iterable<Node>): Set<Node> {
  const seen = new Set(starts)
  for (const node of seen) for (const other of next(node)) seen.add(other)
  return seen
}
