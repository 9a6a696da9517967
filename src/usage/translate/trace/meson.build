# The vector registers hold the program's values while this runs: see tracer.h.
tracer_library = static_library('tracer',
  files('bulk.c', 'helper.c', 'keeper.c', 'prepare.c', 'shadow.c', 'stubs.c', 'tracer.c',
    'trigger.c', 'watch.c'),
  include_directories: includes,
  dependencies: zydis,
  c_args: ['-mgeneral-regs-only', '-fno-builtin', '-fno-stack-protector'],
  override_options: ['b_sanitize=none', 'b_coverage=false'],
)
