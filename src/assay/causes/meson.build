if is_x86
  core_sources += files(
    'anchor.c',
    'batch.c',
    'bodies.c',
    'branches.c',
    'caches.c',
    'causes.c',
    'chains.c',
    'clues.c',
    'core_timing.c',
    'dataflow.c',
    'gains.c',
    'iterations.c',
    'machine.c',
    'places.c',
    'player.c',
    'remakes.c',
    'replay.c',
    'replay_gate.S',
    'residence.c',
    'rivals.c',
    'shares.c',
    'simulate.c',
    'stage.c',
    'stops.c',
    'study.c',
    'window.c',
  )
else
  core_sources += files('unsupported.c')
endif
