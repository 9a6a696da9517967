/* What dlsym() finds in a program that uses none of NVIDIA's libraries. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

static void show(const char *how, void *symbol)
{
	const char *error = dlerror();
	Dl_info info;

	printf("%s: %s, %s\n", how,
	       symbol && dladdr(symbol, &info) ? basename(info.dli_fname) : "none",
	       error ? "an error" : "no error");
}

int main(void)
{
	show("cuBLAS", dlsym(RTLD_DEFAULT, "cublasSgemm_v2"));
	show("CUPTI", dlsym(dlopen(NULL, RTLD_NOW), "cuptiSubscribe"));
	show("next", dlsym(RTLD_NEXT, "puts"));
	show("next cuBLAS", dlsym(RTLD_NEXT, "cublasSgemm_v2"));
	show("own", dlsym(RTLD_DEFAULT, "main"));
	return 0;
}
