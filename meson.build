project('hwassay', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'],
)

cc = meson.get_compiler('c')
is_x86 = host_machine.cpu_family() == 'x86_64'
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes',
  language: 'c')

zydis = cc.find_library('Zydis', has_headers: 'Zydis/Zydis.h')
libm = cc.find_library('m')
threads = dependency('threads')
libraries = [
  dependency('jansson'),
  dependency('hwloc', version: '>=2'),
  dependency('libdw'),
  dependency('libelf'),
  dependency('ncursesw'),
  dependency('zlib'),
  cc.find_library('dl', required: false),
  zydis,
  libm,
  threads,
]

# The OpenCL loader and libpfm4 are opened at run time, so only their headers are needed here.
have_opencl = cc.has_header('CL/cl_icd.h', args: '-DCL_TARGET_OPENCL_VERSION=300',
  required: get_option('opencl'))
have_libpfm = cc.has_header('perfmon/pfmlib.h', required: get_option('libpfm'))
# Asked directly, because dependency('llvm') wants a C++ compiler.
llvm_config = find_program('llvm-config', version: '>=14', required: get_option('llvm'))
have_llvm = llvm_config.found()
if have_llvm
  llvm_headers = run_command(llvm_config, '--includedir', check: true).stdout().strip()
  have_llvm = cc.has_header('llvm-c/Core.h', args: '-I' + llvm_headers, required: get_option('llvm'))
endif
# CUPTI and the CUDA driver too are opened at run time. Counting needs the headers of CUDA 12.5.
cuda_headers = ['-isystem', get_option('toolkit') / 'include',
  '-isystem', get_option('toolkit') / 'extras/CUPTI/include']
have_cuda = not meson.is_cross_build() and cc.has_header_symbol('cupti.h', 'cuCtxRecordEvent',
  prefix: '#include <cupti_sass_metrics.h>\n#include <nvtx3/nvToolsExt.h>', args: cuda_headers,
  required: get_option('cuda'))

# Programs and libraries that hwassay starts or preloads: see file_companion_path().
companions_dir = get_option('libexecdir') / 'hwassay'

config = configuration_data()
config.set_quoted('HWASSAY_VERSION', meson.project_version())
config.set_quoted('COMPANIONS_FROM_BINDIR', '..' / companions_dir)
config.set10('HAVE_OPENCL', have_opencl)
config.set10('HAVE_LIBPFM', have_libpfm)
config.set10('HAVE_CUDA', have_cuda)
config.set10('HAVE_LLVM', have_llvm)
configure_file(output: 'config.h', configuration: config)
includes = include_directories('.', 'src')

# embed.process(files('x/peaks.tsv')) defines `const char embedded_peaks_tsv[]`, NUL-terminated.
embed = generator(find_program('tools/embed'), output: '@PLAINNAME@.c',
  arguments: ['@INPUT@', '@OUTPUT@'])

# Each folder adds to these.
core_sources = []
core_objects = [] # static libraries built with flags of their own
companions = [] # keyword arguments of build_target(), and a 'name'

subdir('lib')
subdir('src')

core_library = static_library('core', core_sources,
  include_directories: includes, dependencies: libraries, link_whole: core_objects)
core = declare_dependency(link_with: core_library, include_directories: includes,
  dependencies: libraries)

# Built from here so that they land beside each other, at the top of the build folder.
hwassay = executable('hwassay', cli_sources, dependencies: [core, markers], install: true)
foreach companion : companions
  arguments = {'include_directories': includes, 'install': true, 'install_dir': companions_dir}
  foreach key, value : companion
    if key == 'with_core'
      arguments += {'dependencies': [core, companion.get('dependencies', [])]}
    elif key != 'name' and not arguments.has_key(key)
      arguments += {key: value}
    endif
  endforeach
  build_target(companion['name'], kwargs: arguments)
endforeach

subdir('examples')
subdir('packaging')
if get_option('tests')
  subdir('tests')
endif
