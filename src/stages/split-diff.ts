/** About 30,000 tokens: small enough to be read with care, beside the files that the reviewer opens. */
const PART_SIZE = 120_000

/** Packs patches into parts. Every line of every patch ends up in exactly one part. */
export const splitDiff = (patches: string[]): string[] => pack(patches.flatMap(piecesOf), PART_SIZE)

function piecesOf(patch: string): string[] {
  if (patch.length <= PART_SIZE) return [patch]
  const [header = '', ...hunks] = patch.split(/^(?=@@ )/m)
  const room = PART_SIZE - header.length - 100
  return pack(
    hunks.flatMap((hunk) => splitHunk(hunk, room)),
    room,
  ).map((body) => header + body)
}

/** Each piece after the first says at which line of the new file it goes on. */
function splitHunk(hunk: string, room: number): string[] {
  if (hunk.length <= room) return [hunk]
  const lines = hunk.split(/(?<=\n)/).flatMap((line) => line.match(new RegExp(`[^]{1,${room}}`, 'g')) ?? [])
  let lineNumber = Number(/\+(\d+)/.exec(hunk)?.[1] ?? 1)
  return pack(lines, room).map((piece, index) => {
    const labelled = index === 0 ? piece : `@@ continued at line ${lineNumber} @@\n${piece}`
    lineNumber += piece.match(/^[ +]/gm)?.length ?? 0
    return labelled
  })
}

function pack(pieces: string[], room: number): string[] {
  const packs: string[] = []
  for (const piece of pieces) {
    const last = packs.at(-1)
    if (last !== undefined && last.length + piece.length <= room) packs[packs.length - 1] = last + piece
    else packs.push(piece)
  }
  return packs
}
