/* Short forms for the columns of the GPU's tables. The rest are members of struct column. */
#pragma once

#include "result/table.h"

#define GPU_KEY(column_name, ...)                                                         \
	{                                                                                 \
		.name = (column_name), .role = COLUMN_KEY, .type = TYPE_TEXT, __VA_ARGS__ \
	}
#define GPU_LABEL(column_name, ...)                                                         \
	{                                                                                   \
		.name = (column_name), .role = COLUMN_LABEL, .type = TYPE_TEXT, __VA_ARGS__ \
	}
#define GPU_REAL(column_name, column_unit, ...)                                 \
	{                                                                       \
		.name = (column_name), .role = COLUMN_VALUE, .type = TYPE_REAL, \
		.unit = (column_unit), __VA_ARGS__                              \
	}
#define GPU_INT(column_name, column_unit, ...)                                 \
	{                                                                      \
		.name = (column_name), .role = COLUMN_VALUE, .type = TYPE_INT, \
		.unit = (column_unit), __VA_ARGS__                             \
	}
