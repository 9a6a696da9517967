core_sources += files(
  'body.c',
  'enumerate.c',
  'extensions.c',
  'figures.c',
  'form.c',
  'insn.c',
  'listing.c',
  'loops.c',
  'policy.c',
  'recipes.c',
  'select.c',
  'tabulate.c',
  'values.c',
)
core_sources += embed.process(files(
  '../../../../data/insn/insn_common.tsv',
  '../../../../data/insn/insn_extensions.tsv',
  '../../../../data/insn/insn_recipes.tsv',
))
