restart:
  salt.function:
    - name: cmd.run
    - tgt: $[[ [pillar.host] ]]
    - tgt_type: list
    - arg: ['sleep 1; echo restarted']
