core_sources += files('levels.c', 'operations.c', 'scalar.c', 'suite.c', 'summary.c', 'unit_rates.c')
core_sources += embed.process(files('../../../data/gpu/gpu_unit_rates.tsv'))
if have_opencl
  core_sources += files(
    'arithmetic.c',
    'cache.c',
    'instructions.c',
    'latency.c',
    'launch.c',
    'matrix.c',
    'matrix_format.c',
    'one_core.c',
    'operation_source.c',
    'pattern.c',
    'rig.c',
    'rows.c',
    'spin.c',
    'stopwatch.c',
    'stream.c',
    'transfer.c',
    'warpgroup.c',
    'worker.c',
  )
  core_sources += embed.process(files(
    'kernels/arithmetic.cl',
    'kernels/chase.cl',
    'kernels/matrix.cl',
    'kernels/operation.cl',
    'kernels/prelude.cl',
    'kernels/reading.cl',
    'kernels/spin.cl',
    'kernels/warpgroup.cl',
    'kernels/words.cl',
    'kernels/writing.cl',
  ))
endif
subdir('banks')
