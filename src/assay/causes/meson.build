if is_x86
  core_sources += files(
    'anchor.c',
    'bodies.c',
    'branches.c',
    'caches.c',
    'causes.c',
    'chains.c',
    'clues.c',
    'core_timing.c',
    'dataflow.c',
    'machine.c',
    'places.c',
    'replay.c',
    'replay_gate.S',
    'residence.c',
    'rivals.c',
    'shares.c',
    'simulate.c',
    'stage.c',
    'stops.c',
    'study.c',
  )
else
  core_sources += files('unsupported.c')
endif
