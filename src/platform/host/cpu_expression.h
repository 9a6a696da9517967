/* Lists of CPUs as people write them: plain ones, and LIKWID's expressions.
 *
 *   0,2,4-7  1-0      operating-system numbers; order and repeats are kept
 *   N S0 D0 C0 M0     a whole domain: the machine, a socket, die, last-level cache or NUMA node
 *   S0:0-3  L:S0:0-3  places in a domain, counting every core before any SMT sibling
 *   E:N:4:1:2[:0]     count[:chunk:stride[:offset]] through a domain, siblings adjacent
 *   M:scatter[:4]     the domains of a kind in turn; `balanced` and `cbalanced` take blocks
 *   S0:0@S1:0         one after the other
 *
 * Domains hold only allowed CPUs, and those left empty are not numbered. Case and blanks are free.
 */
#pragma once

#include "platform/host/topology.h"

#define CPU_EXPRESSION_LIMIT 16384 /* CPUs in one result */

enum cpu_numbering {
	CPU_NUMBERS_ARE_IDS, /* a CPU that is not allowed is an error */
	/* As LIKWID has it: where only some of the machine's CPUs are allowed, plain numbers are
	 * places among those; and places past the end of a domain wrap around. A whole domain has
	 * its siblings adjacent. */
	CPU_NUMBERS_AS_LIKWID,
};

/* Returns 0 and at least one CPU, or -EINVAL. */
int cpu_expression_parse(const struct topology *topology, const char *text,
			 enum cpu_numbering numbering, struct cpu_list *cpus, struct error *err);

/* Where the CPUs are not simply those that an expression seems to name. */
struct cpu_surprises {
	bool has_places; /* a plain number was taken as a place, and gave another CPU */
	bool wraps;	 /* it went past the end of a domain, and began again */
};

int cpu_expression_parse_noting(const struct topology *topology, const char *text,
				enum cpu_numbering numbering, struct cpu_list *cpus,
				struct cpu_surprises *surprises, struct error *err);

/* As new text, or NULL if there is none: "CPU list 'E:N:3' gives 0-1,0: ..." */
char *cpu_surprises_describe(const struct cpu_surprises *surprises, const char *text,
			     const struct cpu_list *cpus);

struct cpu_domain {
	char name[16];	      /* "N", "S0" */
	struct cpu_list cpus; /* siblings adjacent */
};

/* Every domain, in LIKWID's order: N, the sockets, dies, last-level caches and NUMA nodes. */
size_t cpu_domains_list(const struct topology *topology, struct cpu_domain **domains);
void cpu_domains_free(struct cpu_domain *domains, size_t count);
