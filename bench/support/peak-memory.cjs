// Loaded into a process with `node --require`, it leaves the process's peak resident memory, in KiB, in its HOME.
process.on('exit', () =>
  require('node:fs').writeFileSync(`${process.env.HOME}/peak-memory`, `${process.resourceUsage().maxRSS}`),
)
