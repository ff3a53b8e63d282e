/** For a cache that only saves time: a folder that cannot be read or written is no error. */
export function ifPossible<Value>(operation: () => Value): Value | undefined {
  try {
    return operation()
  } catch {
    return undefined
  }
}
