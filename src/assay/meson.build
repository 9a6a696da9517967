core_sources += files(
  'claims.c',
  'count.c',
  'devices.c',
  'ending.c',
  'limits.c',
  'native.c',
  'neighbours.c',
  'origin.c',
  'report.c',
  'rerun.c',
  'saved_time.c',
  'supply.c',
)
