/** Text as it must be written in a definition to stay as it is. */
export const literal = (text: string): string => text.replaceAll('{{', '\\{{')
