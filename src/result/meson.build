core_sources += files(
  'call_paths.c',
  'completeness.c',
  'document.c',
  'json_limits.c',
  'json_read.c',
  'json_series.c',
  'json_write.c',
  'metrics.c',
  'privacy.c',
  'repeats.c',
  'row_index.c',
  'table.c',
)
