params:
  task: { description: What to plan }
stages:
  draft:
    ask: dev
    prompt: "Write a short plan for this task, so that test.mjs passes: {{params.task}}"
  agree:
    approve: Build this plan?
    edit: "{{draft.text}}"
outputs:
  plan: "{{agree.text}}"
