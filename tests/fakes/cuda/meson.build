if have_cuda
  fake_cuda = shared_library('cuda', 'driver.c', soversion: '1', c_args: cuda_headers,
    dependencies: [threads, cc.find_library('dl', required: false)])
  shared_library('cupti', 'cupti.c', 'metrics.c', soversion: '13', c_args: cuda_headers,
    link_with: fake_cuda, link_args: '-Wl,-Bsymbolic-functions', dependencies: threads)
endif
