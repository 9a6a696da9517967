core_sources += files(
  'process.c',
  'profile.c',
  'stack.c',
  'sums.c',
  'threads.c',
  'tree.c',
  'waiting.c',
  'wall_time.c',
)
