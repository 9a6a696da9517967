core_sources += files(
  'accesses.c',
  'account.c',
  'amounts.c',
  'capture.c',
  'log_counts.c',
  'log_devices.c',
  'log_origins.c',
  'log_reader.c',
  'places.c',
  'recording.c',
  'run_tables.c',
  'timeline.c',
  'work.c',
)

if have_opencl
  companions += guest_library + {
    'name': 'hwassay-capture',
    'target_type': 'shared_module',
    'sources': files('opencl/hooks.c', 'opencl/objects.c', 'opencl/record.c', 'opencl/save.c'),
    'dependencies': [threads, cc.find_library('dl', required: false)],
    # As a layer it must hand out its own functions, even if the program has some of those names.
    'link_args': guest_library['link_args'] + ['-Wl,-Bsymbolic-functions'],
  }
endif

if have_cuda
  companions += guest_library + {
    'name': 'hwassay-cuda',
    'target_type': 'shared_module',
    'sources': files(
      'collector/activity.c',
      'collector/api.c',
      'collector/arguments.c',
      'collector/callbacks.c',
      'collector/counting.c',
      'collector/cublas.c',
      'collector/cudnn_calls.c',
      'collector/cudnn_graphs.c',
      'collector/cudnn_tensor.c',
      'collector/cufft.c',
      'collector/cupti_clients.c',
      'collector/graphs.c',
      'collector/hooks.c',
      'collector/life.c',
      'collector/log.c',
      'collector/objects.c',
      'collector/origins.c',
      'collector/patching.c',
      'collector/ranges.c',
      'collector/variants.c',
      '../../base/map.c',
      '../../base/memory.c',
    ) + python_walker_sources,
    'dependencies': [threads, libm, cc.find_library('dl', required: false)],
    # Its dlsym() must end in a jump, in every kind of build.
    'c_args': [guest_library['c_args'], '-O2', '-foptimize-sibling-calls', cuda_headers],
  }
endif
