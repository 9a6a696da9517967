if is_x86
  shared_with_runtime = files('launch.c', 'program.c')
  core_sources += shared_with_runtime
  core_sources += files(
    'harvest.c',
    'supervisor.c',
    'translate.c',
  )
  companions += {
    'name': 'hwassay-translate',
    'target_type': 'executable',
    'sources': shared_with_runtime + files(
      '../../platform/x86/classify.c',
      'core/cache_model.c',
      'core/chain.c',
      'core/code_cache.c',
      'core/dispatch.c',
      'core/index.c',
      'core/marker.c',
      'core/regions.c',
      'core/runtime.c',
      'core/sites.c',
      'core/thread.c',
      'core/traffic.c',
      'core/translator.c',
      'linux/clone.c',
      'linux/disguise.c',
      'linux/exec.c',
      'linux/guest.c',
      'linux/loader.c',
      'linux/main.c',
      'linux/mappings.c',
      'linux/signals.c',
      'linux/syscalls.c',
      'x86/block.c',
      'x86/branch.c',
      'x86/copy.c',
      'x86/cpu.c',
      'x86/elements.c',
      'x86/gate.S',
      'x86/lookup.c',
      'x86/probe.c',
      'x86/recover.c',
      'x86/signal_frame.c',
      'x86/step.c',
      'x86/verify.c',
      'x86/work.c',
      'x86/writer.c',
    ),
    'dependencies': zydis,
    # It is entered with the program's FS, so nothing may read thread-local storage unasked.
    'c_args': ['-fno-stack-protector', '-Wno-missing-field-initializers'],
    'link_args': ['-Wl,-z,now'],
    'override_options': ['b_sanitize=none', 'b_coverage=false'],
  }
else
  core_sources += files('unsupported.c')
endif
