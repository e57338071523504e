# A reaction file is rendered for each event that its rule matches, and sees that
# event as tag and data. Each entry starts a run.
greet:
  runner.state.orchestrate:
    - mods: runbooks.hello
    - pillar:
        name: {{ data.get('name', 'world') }}
