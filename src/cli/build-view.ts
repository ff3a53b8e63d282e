import type { BuildOptions } from '../engine/options.js'
import type { RunEvent } from '../report/events.js'
import type { LiveView } from '../report/live.js'
import { Progress } from '../report/progress.js'
import type { Screen } from '../report/screen.js'

/** How one run is shown while it goes on: a live view on a terminal, and plain lines anywhere else. */
export interface BuildView {
  follow(event: RunEvent): void
  askPerson: BuildOptions['askPerson']
  close(): void
}

export async function openView(screen: Screen): Promise<BuildView> {
  const live: LiveView | undefined = screen.isLive
    ? new (await import('../report/live.js')).LiveView(screen)
    : undefined
  const progress = new Progress(screen, (text) => (live ? live.print(text) : screen.write(text)))
  const askPerson: BuildOptions['askPerson'] = async (stage, question, signal) => {
    const { askAtTerminal } = await import('./terminal-question.js')
    return live?.whilePaused(() => askAtTerminal(screen, stage, question, signal))
  }
  return {
    follow(event) {
      live?.follow(event)
      progress.show(event)
    },
    askPerson: live && process.stdin.isTTY ? askPerson : undefined,
    close: () => live?.close(),
  }
}
