/* The widths of x86 instructions, for code that has no decoder. */
#pragma once

enum x86_width {
	X86_WIDTH_NONE,
	X86_WIDTH_SCALAR,
	X86_WIDTH_128,
	X86_WIDTH_256,
	X86_WIDTH_512,
	X86_WIDTH_AMX,
	X86_WIDTH_COUNT,
};

/* As documents spell it: "256". */
static inline const char *x86_width_name(enum x86_width width)
{
	static const char *const names[] = { "none", "scalar", "128", "256", "512", "amx" };

	return names[width];
}
