core_sources += files(
  'counts.c',
  'figures.c',
  'flow_graph.c',
  'function_table.c',
  'loop_line.c',
  'loop_table.c',
  'loops.c',
  'mix_table.c',
  'program_table.c',
  'spinning.c',
  'tables.c',
)
