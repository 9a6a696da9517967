/* Loads a library, calls into it and unloads it, again and again, as a host of plug-ins does. */
#include <dlfcn.h>
#include <stdio.h>

#define ROUNDS 400

int main(void)
{
	for (int round = 0; round < ROUNDS; round++) {
		void *library = dlopen("libz.so.1", RTLD_NOW);
		const char *(*version)(void) = library ? dlsym(library, "zlibVersion") : NULL;

		if (!version || !version()) {
			fprintf(stderr, "%s\n", dlerror());
			return 1;
		}
		dlclose(library);
	}
	return 0;
}
