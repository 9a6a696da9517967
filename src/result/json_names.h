/* Words that only the JSON writer and reader need, indexed by their enums. */
#pragma once

static const char *const json_role_names[] = { "key", "value", "label" };
static const char *const json_type_names[] = { "text", "int", "real", "bool", "any" };
static const char *const json_chart_names[] = { "lines", "bars",     "grid", "roofline",
						"flame", "timeline", "code" };
