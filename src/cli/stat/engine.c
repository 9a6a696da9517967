#include "cli/stat/engine.h"

enum translate_model stat_engine_model(const struct pmu_metrics *metrics)
{
	static const enum translate_model models[] = {
		[PMU_NEEDS_COUNTS] = TRANSLATE_COUNT_ONLY,
		[PMU_NEEDS_CACHE_MODEL] = TRANSLATE_MODEL_MEMORY,
		[PMU_NEEDS_L1_MODEL] = TRANSLATE_MODEL_ALL,
	};

	return models[pmu_translator_need(metrics)];
}
