import { isRecord, mapStrings } from '../support/collections.js'

const MASK = '[redacted]'

const SECRET_NAME =
  /TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|API_?KEY|(^|_)(KEY|PASS|PAT|AUTH|COOKIE|DSN)(_|$)/i
const LOCATION_NAME = /_(FILE|PATH|DIR|SOCK|ENABLED)$|^GIT_CONFIG_KEY_/i

// Each starts at a word boundary, so that "task-runner" is not taken for an "sk-" key.
// Each is bounded, or a huge word would overflow the stack of the matcher.
const KEY_FORMATS = [
  /\bsk-(?=[\w-]{0,200}[A-Z\d])[\w-]{20,4000}/,
  /\b[sr]k_(?:live|test)_[A-Za-z\d]{16,4000}/,
  /\bgh[pousr]_[A-Za-z\d]{30,4000}/,
  /\bgithub_pat_\w{30,4000}/,
  /\bglpat-[\w-]{20,4000}/,
  /\bxox[abeprs]-[\w-]{10,4000}/,
  /\b(?:AKIA|ASIA)[A-Z\d]{16}\b/,
  /\bAIza[\w-]{35}/,
  /\b(?:npm|hf)_[A-Za-z\d]{30,4000}/,
  /\beyJ[\w-]{10,2000}\.eyJ[\w-]{10,4000}\.[\w-]{10,4000}/,
  /-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[\s\S]{0,12000}?-----END [A-Z ]*PRIVATE KEY-----|[A-Za-z\d+/=\s\\]{0,12000})/,
].map((format) => format.source)

// A key may also follow a colour code, an escape in a JSON event or one in a URL, where there is no word boundary.
const KEY_START = String.raw`(?:\b|(?<=\[[\d;]{0,20}[mK]|\\[nrt]|%[\dA-F]{2}))`

const keyFormats = new RegExp(KEY_FORMATS.join('|'))

export const holdsKeyFormat = (text: string): boolean => keyFormats.test(text)

// Masking "postgres" or "true" wherever it stands would ruin ordinary text, and would give the value away.
const isWorthHiding = (value: string) => value.length >= 6 && !/^([A-Za-z][a-z]{0,9}|\d{1,8})$/.test(value)

interface Patterns {
  values: RegExp | undefined
  all: RegExp
  /** Matches wherever `all` does. It does not look behind, which makes it far quicker on text with no secret. */
  suspects: RegExp
}

/** Hides the values of secret-looking variables, and keys in well-known formats. */
export class Redactor {
  readonly #values = new Set<string>()
  #patterns: Patterns | undefined

  learn(variables: Record<string, string | undefined>): void {
    for (const [name, value = ''] of Object.entries(variables)) {
      const passwordInUrl = /:\/\/[^\s/:@]*:([^\s/@]+)@/.exec(value)?.[1]
      if (passwordInUrl) this.#add(passwordInUrl)
      // Output is passed on line by line, so each line of a value must be known alone.
      if (SECRET_NAME.test(name) && !LOCATION_NAME.test(name))
        for (const line of value.split(/[\r\n]/)) this.#add(line.trim())
    }
  }

  /** Where the secrets in a text lie. */
  find(text: string): RegExpExecArray[] {
    const { all, suspects } = this.#compiled()
    return suspects.test(text) ? [...text.matchAll(all)] : []
  }

  text(text: string): string {
    const { all, suspects } = this.#compiled()
    return suspects.test(text) ? text.replace(all, MASK) : text
  }

  data<Value>(value: Value): Value {
    // One search of the whole is quicker than one for each string.
    if (!this.#compiled().suspects.test(JSON.stringify(value) ?? '')) return value
    return mapStrings(value, (text) => this.text(text)) as Value
  }

  /** Hides only what is known to be secret. For answers, which may rightly hold an example key. */
  knownValues<Value>(value: Value): Value {
    const { values } = this.#compiled()
    const hide = (part: unknown): unknown => {
      if (typeof part === 'string') return values ? part.replace(values, MASK) : part
      if (Array.isArray(part)) return part.map(hide)
      // The agent chose the names too, and `data` passes over names.
      return isRecord(part)
        ? Object.fromEntries(Object.entries(part).map(([name, inner]) => [this.text(name), hide(inner)]))
        : part
    }
    return hide(value) as Value
  }

  #add(value: string): void {
    if (!isWorthHiding(value) || this.#values.has(value)) return
    const escaped = (text: string) => JSON.stringify(text).slice(1, -1)
    // As it is, inside a JSON event, and inside a JSON answer in an event. Each also as bytes in a stream.
    for (const form of [value, escaped(value), escaped(escaped(value))]) {
      this.#values.add(form).add(Buffer.from(form).toString('latin1'))
    }
    this.#patterns = undefined
  }

  #compiled(): Patterns {
    if (!this.#patterns) {
      const literals = [...this.#values]
        .sort((a, b) => b.length - a.length)
        .map((value) => value.replace(/[^\w\s]/g, '\\$&'))
      const values = literals.length > 0 ? new RegExp(literals.join('|'), 'g') : undefined
      const source = (start: string) =>
        [...literals, ...KEY_FORMATS.map((format) => format.replace(/^\\b/, () => start))].join('|')
      this.#patterns = { values, all: new RegExp(source(KEY_START), 'g'), suspects: new RegExp(source('')) }
    }
    return this.#patterns
  }
}

const LONGEST_HELD = 1 << 16
const OVERLAP = 1 << 14

/** Redacts a stream of bytes. It holds back an unfinished line, so a secret that spans chunks is still found. */
export class RedactingStream {
  readonly #redactor: Redactor
  readonly #emit: (bytes: Buffer) => void
  // One character for each byte, so that bytes which are not text pass through unchanged.
  #held = ''

  constructor(redactor: Redactor, emit: (bytes: Buffer) => void) {
    this.#redactor = redactor
    this.#emit = emit
  }

  write(bytes: Buffer): void {
    this.#held += bytes.toString('latin1')
    const end = this.#endOfLines()
    this.#release(this.#held.length - end > LONGEST_HELD ? this.#safeCut() : end)
  }

  end(): void {
    this.#release(this.#held.length)
  }

  #endOfLines(): number {
    const end = this.#held.lastIndexOf('\n') + 1
    const lastMark = this.#held.includes('PRIVATE KEY-----') ? this.#held.lastIndexOf('-----BEGIN ', end) : -1
    const isInsideKey = lastMark !== -1 && !this.#held.slice(lastMark, end).includes('-----END ')
    return isInsideKey ? this.#held.lastIndexOf('\n', lastMark) + 1 : end
  }

  /** A place in a very long line that no secret spans. */
  #safeCut(): number {
    const cut = this.#held.length - OVERLAP
    for (const match of this.#redactor.find(this.#held)) {
      if (match.index < cut && match.index + match[0].length > cut) return match.index + match[0].length
    }
    return cut
  }

  #release(end: number): void {
    if (end === 0) return
    this.#emit(Buffer.from(this.#redactor.text(this.#held.slice(0, end)), 'latin1'))
    this.#held = this.#held.slice(end)
  }
}
