core_sources += files('cubin.c', 'decoder.c', 'instruction.c', 'kernel_name.c', 'listing.c', 'tools.c')
core_sources += embed.process(files('../../../data/gpu/cuda_kernel_names.tsv'))
