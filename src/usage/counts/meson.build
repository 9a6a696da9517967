core_sources += files(
  'counts.c',
  'figures.c',
  'function_table.c',
  'loop_table.c',
  'loops.c',
  'mix_table.c',
  'program_table.c',
  'tables.c',
)
