# A runbook is a Jinja template of YAML. Each step has an id, a function and its
# arguments. Text from an event stays text: no name can break out of this command.
say_hello:
  cmd.run:
    - name: echo Hello, {{ pillar.get('name', 'world') }}!
