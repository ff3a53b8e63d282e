agents:
  dev: { runtime: command, command: [python3, scripted_agent.py] }
worktree:
  # Each worktree gets a virtualenv of its own, which points at that worktree's src/.
  setup: sh make-venv.sh
  inputs: [make-venv.sh]
stages:
  test:
    run: .venv/bin/python -m unittest discover -s tests
    inputs: [src, tests]
    tools: [python3 --version]
  fix:
    develop: dev
    until: [test]
    protect: [tests, make-venv.sh]
