core_sources += files(
  'assembler.c',
  'call_number.c',
  'classify.c',
  'effects.c',
  'format.c',
  'loop_frame.c',
  'stack_layout.c',
)
