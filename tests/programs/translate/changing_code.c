/* Code that comes, goes and changes. Each generated function does one FLOP and returns a number. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cases.h"

#define PAGE 4096
#define VERSIONS 100
#define RW (PROT_READ | PROT_WRITE)
#define RX (PROT_READ | PROT_EXEC)

static atomic_int finished;

static void generate(unsigned char *code, int number)
{
	/* addsd xmm0, xmm0; mov eax, number; ret */
	const unsigned char bytes[] = { 0xf2, 0x0f, 0x58, 0xc0, 0xb8, number, 0, 0, 0, 0xc3 };

	memcpy(code, bytes, sizeof(bytes));
}

static int calls(void)
{
	return atoi(getenv("CALLS") ?: "1");
}

/* Through a fixed pointer, as a call by the PLT goes, and often enough to be hot if CALLS says so.
 */
static int call(const unsigned char *code)
{
	static const unsigned char *pointer;
	int number = -1;

	pointer = code;
	for (int left = calls(); left; left--)
		__asm__ volatile("call *%1" : "=a"(number) : "m"(pointer) : "xmm0", "cc", "memory");
	return number;
}

static unsigned char *map(int protection)
{
	return mmap(NULL, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

static void rewrites_in_place(void)
{
	unsigned char *code = map(RW | PROT_EXEC);

	for (int i = 0; i < VERSIONS; i++) {
		generate(code, i);
		CHECK(call(code) == i);
	}
}

static void flips_protection(void)
{
	unsigned char *code = map(RW);

	for (int i = 0; i < VERSIONS; i++) {
		mprotect(code, PAGE, RW);
		generate(code, i);
		mprotect(code, PAGE, RX);
		CHECK(call(code) == i);
	}
}

static void maps_anew(void)
{
	for (int i = 0; i < VERSIONS; i++) {
		unsigned char *code = map(RW);

		generate(code, i);
		mprotect(code, PAGE, PROT_EXEC);
		if (i % 2)
			code = mremap(code, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
				      map(PROT_NONE));
		CHECK(call(code) == i);
		munmap(code, PAGE);
	}
}

static void maps_twice(void)
{
	int fd = memfd_create("code", 0);
	unsigned char *written;
	unsigned char *run;

	CHECK(ftruncate(fd, PAGE) == 0);
	written = mmap(NULL, PAGE, RW, MAP_SHARED, fd, 0);
	run = mmap(NULL, PAGE, RX, MAP_SHARED, fd, 0);
	for (int i = 0; i < VERSIONS; i++) {
		generate(written, i);
		CHECK(call(run) == i);
	}
}

static void patches_its_own_block(void)
{
	/* inc byte [rip + 5], which is the number that follows */
	static const unsigned char patch[] = { 0xfe, 0x05, 5, 0, 0, 0 };
	unsigned char *code = map(RW | PROT_EXEC);

	memcpy(code, patch, sizeof(patch));
	generate(code + sizeof(patch), 0);
	for (int i = 1; i <= VERSIONS; i++)
		CHECK(call(code) == i);
}

/* Its loop is hot long before the number changes. */
static void patches_its_own_loop(void)
{
	static const unsigned char loop[] = {
		0x31, 0xc0,		      /* xor eax, eax */
		0x89, 0xf9,		      /* mov ecx, edi */
		0xc1, 0xe9, 14,		      /* shr ecx, 14 */
		0x88, 0x0d, 6,	  0,	0, 0, /* mov [the number below], cl */
		0xf2, 0x0f, 0x58, 0xc0,	      /* addsd xmm0, xmm0 */
		0x83, 0xc0, 0,		      /* add eax, number */
		0xff, 0xcf,		      /* dec edi */
		0x75, 0xea,		      /* jnz to the first mov */
		0xc3,
	};
	int trips = VERSIONS * calls();
	int sum = 0;

	for (int left = trips; left; left--)
		sum += left >> 14;
	CHECK(((int (*)(int))memcpy(map(RW | PROT_EXEC), loop, sizeof(loop)))(trips) == sum);
}

static void *awaits_each_version(void *code)
{
	for (int i = 1; i <= VERSIONS; i++) {
		CHECK(((int (*)(int))code)(i) == i);
		finished++;
	}
	return NULL;
}

/* As Java's VM patches code. One thread enters the code while another has it translated again. */
static void patches_under_its_threads(void)
{
	enum { THREADS = 3, CALLED = 64, NUMBER = CALLED + 1 };
	static const unsigned char loop[] = {
		0xe8, CALLED - 5, 0, 0, 0, /* call */
		0x39, 0xf8,		   /* cmp eax, edi */
		0x72, 0xf7,		   /* jb to the call */
		0xc3,
	};
	static const unsigned char called[] = { 0xb8, 0, 0, 0, 0, 0xc3 }; /* mov eax, number; ret */
	unsigned char *code = memcpy(map(RW | PROT_EXEC), loop, sizeof(loop));
	pthread_t threads[THREADS];

	memcpy(code + CALLED, called, sizeof(called));
	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, awaits_each_version, code);
	for (int i = 1; i <= VERSIONS; i++) {
		usleep(1000);
		((volatile unsigned char *)code)[NUMBER] = i;
		while (finished < THREADS * i)
			usleep(200);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

static void reloads_libraries(void)
{
	for (int i = 0; i < VERSIONS; i++) {
		void *library = dlopen(arguments[2 + i % 2], RTLD_NOW);

		CHECK(library && call(dlsym(library, "number")) == i % 2);
		dlclose(library);
	}
}

static void *stays_in_a_loop(void *unused)
{
	while (!finished)
		;
	return unused;
}

static void reloads_beside_a_busy_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, stays_in_a_loop, NULL);
	reloads_libraries();
	finished = 1;
	pthread_join(thread, NULL);
}

/* As GCC's nested functions do; it needs -z execstack. */
static void runs_from_its_stack(void)
{
	unsigned char code[16];

	for (int i = 0; i < VERSIONS; i++) {
		generate(code, i);
		__asm__ volatile("" : : "r"(code) : "memory");
		CHECK(call(code) == i);
	}
}

RUN_CASES(CASE(rewrites_in_place), CASE(flips_protection), CASE(maps_anew), CASE(maps_twice),
	  CASE(patches_its_own_block), CASE(patches_its_own_loop), CASE(reloads_libraries),
	  CASE(reloads_beside_a_busy_thread), CASE(runs_from_its_stack),
	  CASE(patches_under_its_threads))
