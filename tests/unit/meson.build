unit_tests = [
  'base/expression',
  'base/function_name',
  'base/process',
  'platform/cgroup',
  'platform/cpu_expression',
  'platform/pace',
  'platform/perf_event',
  'platform/python_steady',
  'platform/timing',
  'platform/topology',
  'limits/cpu/clock_level',
  'limits/cpu/evidence',
  'limits/cpu/kernels',
  'limits/cpu/latency',
  'limits/cpu/race',
  'limits/cpu/sizing',
  'claims/dump',
  'claims/host_clock',
  'platform/opencl/nodes',
  'platform/cuda/listing',
  'usage/gpu/account',
  'verdict/measured_claims',
  'limits/gpu/levels',
  'limits/gpu/operations',
  'limits/cpu/insn/loops',
  'limits/cpu/insn/tabulate',
  'limits/bank_discover',
  'usage/bank_kernels',
  'usage/bank_passes',
  'platform/host/rust_name',
  'platform/host/symbols',
  'usage/sample/core_clocks',
  'usage/sample/perf_sampler',
  'usage/profile/profile',
  'verdict/clock_effect',
  'usage/markers/markers',
  'usage/markers/wall_time',
  'verdict/roofline',
  'verdict/causes',
]
if is_x86
  unit_tests += ['assay/trace', 'platform/x86/classify', 'usage/sample/mix', 'usage/translate/line_sample']
endif

cmocka = dependency('cmocka')
foreach name : unit_tests
  test(name, executable(name.underscorify() + '_test', name + '_test.c',
    c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    include_directories: include_directories('..'),
    dependencies: [core, markers, cmocka],
    export_dynamic: true, # or mold makes the global symbols local, and a test reads its own
    link_with: is_x86 ? [tracer_library] : [],
  ), timeout: 120)
endforeach
