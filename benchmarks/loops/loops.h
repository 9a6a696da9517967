/* A corpus of loops for benchmarks/causes.py. Each is a function of its own name. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* noipa keeps sizes unknown, so -O2 vectorises only where a pragma asks for it. */
#if __has_attribute(noipa)
#define LOOP static __attribute__((noipa))
#else
#define LOOP static __attribute__((noinline))
#endif

/* Keeps the compiler from turning the branch around it into a conditional move. */
#define STAY_A_BRANCH() __asm__ volatile("")

struct data {
	size_t count;
	void *a;
	void *b;
	void *c;
};

struct loop {
	const char *name;
	void (*pass)(const struct data *data);
	void (*prepare)(struct data *data);
	size_t count;

	/* These may be NULL. */
	const char *cause;  /* the one that it was built to have */
	const char *remedy; /* as the table `remedies` names it */
	const char *after;  /* the loop that does the same work with that remedy */
	const char *inside; /* the function that is hot, if it is another */
};

#define ENTRY(function, ...)                           \
	static const struct loop entry_##function      \
		__attribute__((used, section("loops"), \
			       aligned(sizeof(void *)))) = { #function, function, __VA_ARGS__ }

extern volatile double real_sink;
extern volatile uint64_t integer_sink;

uint64_t next_random(void);

/* Zeroed and touched, in small pages or in huge ones if the system gives them. */
void *small_pages(size_t size_bytes);
void *huge_pages(size_t size_bytes);

/* Three arrays of `count` each, between 1 and 2 or of random bits. */
void prepare_doubles(struct data *data);
void prepare_floats(struct data *data);
void prepare_integers(struct data *data);
