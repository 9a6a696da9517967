/* The functions with which a program starts to use CUPTI itself. */
#include "usage/gpu/collector/life.h"

#define FIRST_USE(function) HOOK(function, .library = "libcupti.so", .before = life_make_way)

FIRST_USE(cuptiSubscribe);
FIRST_USE(cuptiSubscribe_v2);
FIRST_USE(cuptiActivityRegisterCallbacks);
FIRST_USE(cuptiActivityRegisterTimestampCallback);
FIRST_USE(cuptiActivitySetAttribute);
FIRST_USE(cuptiActivityEnable);
FIRST_USE(cuptiSetThreadIdType);
FIRST_USE(cuptiProfilerInitialize);
