/** A problem that the user can fix. It is shown without a stack trace, and ends with the command to type next. */
export class UserError extends Error {
  override name = 'UserError'
  readonly next: string | undefined

  constructor(message: string, next?: string) {
    super(message)
    this.next = next
  }
}

// By name, because a plugin may hold its own copy of the class.
export const isUserError = (error: unknown): error is UserError => (error as Error | undefined)?.name === 'UserError'

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

export const codeOf = (error: unknown): string | undefined => (error as NodeJS.ErrnoException | undefined)?.code

export const isDiskFull = (error: unknown): boolean =>
  /ENOSPC|EDQUOT|No space left on device|Disk quota exceeded|Out of diskspace|couldn't write '.*\.lock'/.test(
    messageOf(error),
  )

/** Runs a file operation, and gives undefined if the file is not there. */
export function unlessMissing<Value>(operation: () => Value): Value | undefined {
  try {
    return operation()
  } catch (error) {
    if (codeOf(error) === 'ENOENT' || codeOf(error) === 'ENOTDIR') return undefined
    throw error
  }
}
