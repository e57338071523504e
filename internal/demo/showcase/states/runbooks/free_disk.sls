remove old logs:
  salt.function:
    - name: cmd.run
    - tgt: $[[ [pillar.host] ]]
    - tgt_type: list
    - arg: ['sleep 1; echo removed 14 rotated logs']
settle:
  natron.sleep:
    - duration: 2s
    - require: [remove old logs]
