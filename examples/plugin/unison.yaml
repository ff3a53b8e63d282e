plugins: [./forbid.ts]
agents:
  dev: { runtime: command, command: [node, scripted-agent.mjs] }
stages:
  tidy: { forbid: console.log }
  fix: { develop: dev, until: [tidy] }
