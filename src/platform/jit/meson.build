core_sources += files(
  'gdb_jit.c',
  'hotspot.c',
  'jitdump.c',
  'names.c',
  'perf_map.c',
)
