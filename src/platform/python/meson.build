# These need nothing else, so they can also be linked into what runs inside a user's program.
python_walker_sources = files('locate.c', 'walker.c')
core_sources += python_walker_sources
core_sources += files('decoder.c', 'line_table.c', 'steady.c')
