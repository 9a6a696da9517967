fuzz_targets = declare_dependency(dependencies: core, include_directories: include_directories('..'),
  sources: [
    files('cuda.c', 'document.c', 'dump.c', 'group_file.c', 'mutate.c', 'profiles.c', 'targets.c'),
    files('../../src/cli/compat/perfctr/group_file.c', '../../src/cli/compat/perfctr/set.c'),
    files('../../src/cli/terminal.c'),
    is_x86 ? files('trace.c') : [],
    embed.process(files('program.json', 'seed.json')),
  ])

if get_option('fuzzer')
  executable('fuzzer', 'libfuzzer.c', dependencies: fuzz_targets, link_args: '-fsanitize=fuzzer')
endif

test('parsers', executable('parsers_test', 'parsers_test.c',
  c_args: '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
  dependencies: [fuzz_targets, cmocka],
), timeout: 120)
