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
