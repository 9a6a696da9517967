core_sources += files(
  'answer.c',
  'broadcast.c',
  'declaration.c',
  'index.c',
  'layout.c',
  'macros.c',
  'numbers.c',
  'passes.c',
  'picture.c',
  'random.c',
  'replay_format.c',
  'rules.c',
  'scope.c',
  'score.c',
  'search.c',
  'spelling.c',
  'tables.c',
  'tally.c',
  'trace.c',
  'types.c',
)
core_sources += embed.process(files(
  '../../../data/gpu/bank_architectures.tsv',
  '../../../data/gpu/bank_rules.tsv',
))

core_sources += files(
  'kernels/account.c',
  'kernels/analysis.c',
  'kernels/argument.c',
  'kernels/captured.c',
  'kernels/edits.c',
  'kernels/given.c',
  'kernels/kernel.c',
  'kernels/options.c',
  'kernels/patch.c',
  'kernels/replayer.c',
  'kernels/rewrite.c',
  'kernels/source.c',
)

llvm_facts = configuration_data()
llvm_facts.set_quoted('LLVM_PROGRAMS', '')
llvm_facts.set_quoted('LLVM_MAJOR', '')
if have_llvm
  llvm_says = {}
  foreach question : ['version', 'bindir', 'includedir', 'libdir', 'libs']
    llvm_says += {
      question: run_command(llvm_config, '--link-shared', '--' + question, check: true).stdout().strip(),
    }
  endforeach
  llvm_facts.set_quoted('LLVM_PROGRAMS', llvm_says['bindir'])
  llvm_facts.set_quoted('LLVM_MAJOR', llvm_says['version'].split('.')[0])
  companions += {
    'name': 'hwassay-replay',
    'target_type': 'executable',
    'with_core': true,
    'dependencies': declare_dependency(compile_args: '-isystem' + llvm_says['includedir'],
      link_args: ['-L' + llvm_says['libdir'], llvm_says['libs'].split()]),
    'install_rpath': llvm_says['libdir'],
    'build_rpath': llvm_says['libdir'],
    'sources': files(
      'replay/arrays.c',
      'replay/buffers.c',
      'replay/builtin.c',
      'replay/builtin_atomic.c',
      'replay/builtin_integer.c',
      'replay/builtin_memory.c',
      'replay/builtin_real.c',
      'replay/builtin_vector.c',
      'replay/builtin_work_item.c',
      'replay/components.c',
      'replay/group.c',
      'replay/instrument.c',
      'replay/launch.c',
      'replay/local.c',
      'replay/lockstep.c',
      'replay/loops.c',
      'replay/main.c',
      'replay/module.c',
      'replay/signature.c',
    ),
  }
endif
configure_file(output: 'llvm_config.h', configuration: llvm_facts)
