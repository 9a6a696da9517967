/* The translator as one of two engines. */
#pragma once

#include "usage/pmu/translated.h"
#include "usage/translate/translate.h"

#ifdef __x86_64__
#define HAS_TRANSLATOR true
#else
#define HAS_TRANSLATOR false
#endif

/* The least model that gives the metrics. */
enum translate_model stat_engine_model(const struct pmu_metrics *metrics);
