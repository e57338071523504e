base:
  '*_master':
    - pager
