dump:
  salt.function:
    - name: cmd.run
    - tgt: db*
    - arg: ['sleep 3; echo wrote {{ "a full" if pillar["full"] else "an incremental" }} dump']
prune:
  cmd.run:
    - name: echo removed the dumps older than {{ pillar['keep'] }} days
    - require: [dump]
