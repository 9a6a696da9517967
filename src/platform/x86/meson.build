core_sources += files(
  'assembler.c',
  'classify.c',
  'loop_frame.c',
  'stack_layout.c',
)
