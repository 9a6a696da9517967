core_sources += files(
  'assembler.c',
  'call_number.c',
  'classify.c',
  'effects.c',
  'loop_frame.c',
  'stack_layout.c',
)
