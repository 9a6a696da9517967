core_sources += files('architecture.c', 'card_name.c')
core_sources += embed.process(files('../../../data/gpu/gpu_architectures.tsv'))
