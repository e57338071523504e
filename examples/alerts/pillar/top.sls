base:
  '*_master':
    - pager
    - remedies
