/* Only the x86-64 translator takes traces, so elsewhere there is nothing to study. */
#include "assay/causes/causes.h"

int causes_find(const struct causes_input *input, struct model *model, struct error *err)
{
	(void)input;
	(void)err;
	*model = (struct model){ 0 };
	return 0;
}
