core_sources += files(
  'channel.c',
  'child.c',
  'choose.c',
  'devices.c',
  'drivers.c',
  'nodes.c',
  'status.c',
)
if have_opencl
  core_sources += files('api.c', 'board.c', 'session.c', 'survey.c')
endif
