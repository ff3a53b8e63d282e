/** The paths of a sorted list that start with a prefix. */
export function startingWith(sorted: string[], prefix: string): string[] {
  const start = lowerBound(sorted, prefix)
  let end = start
  while (sorted[end]?.startsWith(prefix)) end++
  return sorted.slice(start, end)
}

export const includesSorted = (sorted: string[], wanted: string): boolean =>
  sorted[lowerBound(sorted, wanted)] === wanted

export const hasPrefix = (sorted: string[], prefix: string): boolean =>
  sorted[lowerBound(sorted, prefix)]?.startsWith(prefix) ?? false

function lowerBound(sorted: string[], wanted: string): number {
  let [low, high] = [0, sorted.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if ((sorted[middle] as string) < wanted) low = middle + 1
    else high = middle
  }
  return low
}
