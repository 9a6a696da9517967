/* Writes and checks the seal. */
#include "base/seal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/text.h"

/* Always of one length. */
static char *seal_of(const char *text, size_t size_bytes)
{
	return text_format("\nWritten by hwassay, checksum %016" PRIx64 ".\n",
			   hash_bytes(HASH_START, text, size_bytes));
}

char *seal_text(const char *text)
{
	char *seal = seal_of(text, strlen(text));
	char *sealed = text_format("%s%s", text, seal);

	free(seal);
	return sealed;
}

bool seal_is_intact(const char *text, size_t size_bytes)
{
	char *seal = seal_of("", 0);
	size_t seal_bytes = strlen(seal);
	bool is_intact;

	free(seal);
	if (size_bytes < seal_bytes)
		return false;
	seal = seal_of(text, size_bytes - seal_bytes);
	is_intact = memcmp(text + size_bytes - seal_bytes, seal, seal_bytes) == 0;
	free(seal);
	return is_intact;
}
