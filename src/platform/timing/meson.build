core_sources += files(
  'code_timing.c',
  'core_clock.c',
  'fma_units.c',
  'pace.c',
  'timing.c',
  'visit.c',
)
