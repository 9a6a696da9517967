core_sources += files(
  'cgroup.c',
  'cpu_expression.c',
  'cpu_model.c',
  'elf_file.c',
  'elf_functions.c',
  'fault_cost.c',
  'frame_rule.c',
  'generated_code.c',
  'go_functions.c',
  'launcher.c',
  'line_table.c',
  'perf_event.c',
  'rust_name.c',
  'source_lines.c',
  'symbol_preload.c',
  'symbol_set.c',
  'symbols.c',
  'sysfs.c',
  'system_call.c',
  'task.c',
  'topology.c',
  'unwind.c',
)
core_sources += embed.process(files(
  '../../../data/cpu/uarch.tsv',
))

system_calls = []
foreach line : run_command(cc.cmd_array(), '-E', '-dM', '-include', 'asm/unistd.h', '-xc',
  '/dev/null', check: true).stdout().split('\n')
  if line.startswith('#define __NR_')
    system_calls += 'CALL(@0@)'.format(line.split()[1].substring(5))
  endif
endforeach
configure_file(output: 'system_call_list.h',
  configuration: {'SYSTEM_CALL_LIST': ' '.join(system_calls)})
