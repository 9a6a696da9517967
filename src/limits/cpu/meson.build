core_sources += files(
  'arena.c',
  'ceilings.c',
  'ceilings_cache.c',
  'chase.c',
  'clock_level.c',
  'clock_response.c',
  'evidence.c',
  'flops.c',
  'plateaus.c',
  'race.c',
  'race_course.c',
  'racer.c',
  'rows.c',
  'steady_run.c',
  'study_clock.c',
  'study_defaults.c',
  'study_kernel.c',
  'study_latency.c',
  'study_numa.c',
  'study_scaling.c',
  'study_stream.c',
  'study_sweep.c',
  'team.c',
  'trial.c',
  'workload.c',
)

core_sources += embed.process(files('../../../data/cpu/likwid_bench.tsv'))

subdir('kernels')
subdir('insn')
