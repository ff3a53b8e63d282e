params:
  task: { description: What to build, default: Export rows as CSV }
agents:
  dev: { runtime: command, command: [node, scripted-agent.mjs] }
stages:
  design:
    pipeline: design.yaml
    with: { task: "{{params.task}}" }
  ship:
    pipeline: ship.yaml
    with: { plan: "{{design.plan}}" }
