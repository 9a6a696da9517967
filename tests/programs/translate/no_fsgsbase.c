/* Preloaded, it says that the kernel allows no rdfsbase or wrgsbase, as before Linux 5.9. */
#include <dlfcn.h>
#include <sys/auxv.h>

unsigned long getauxval(unsigned long type)
{
	unsigned long (*real)(unsigned long) = dlsym(RTLD_NEXT, "getauxval");

	return type == AT_HWCAP2 ? 0 : real(type);
}
