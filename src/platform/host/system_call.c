#include "platform/host/system_call.h"

#include <asm/unistd.h>

#include "base/memory.h"
#include "src/platform/host/system_call_list.h"

#define CALL(name) [__NR_##name] = #name,

const char *system_call_name(int number)
{
	static const char *const names[] = { SYSTEM_CALL_LIST };

	return number >= 0 && (size_t)number < ARRAY_LENGTH(names) ? names[number] : NULL;
}
