params:
  plan: { description: An approved plan }
stages:
  test: { run: node test.mjs, cache: true }
  code:
    develop: dev
    prompt: "Carry out this plan:\n{{params.plan}}"
    until: [test]
    only: [src]
outputs:
  change: "{{code.change}}"
