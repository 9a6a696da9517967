#include "account.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "counters.h"
#include "ledger.h"

/* Past this fill, a new thread continues the records of one that has ended, so that a program may
 * start any number of threads. */
#define RECYCLE_FROM_BYTES (LEDGER_BYTES / 16)

/* One thread's dealings with one region. */
struct account {
	struct ledger_record *record;
	struct account *other_cpu; /* the next of those that it has left, where each CPU has one */
	struct ledger_totals *totals;  /* this thread's finished passes */
	struct ledger_totals *earlier; /* what the record held when this thread took it over */
	uint32_t owner;		       /* the `occupant` that last used it */
	uint64_t depth;		       /* begins that wait for their ends */
	uint64_t inherited_depth; /* of those made before fork(), which the parent accounts for */

	/* Of the outermost pass and those inside it. */
	uint64_t calls;
	double flops;
	double bytes;
	uint64_t begin_ns;
	uint64_t counters_epoch;
	uint64_t begin_counters[];
};

struct thread_state {
	struct account **accounts; /* by region number */
	size_t account_count;
	uint32_t occupant; /* counts the threads that have had this state */
	struct counter_groups counters;
	struct thread_state *next_vacant;
};

enum account_mode hwassay_account_mode;

static struct ledger_header *ledger;
static size_t counter_count;
static bool is_by_cpu;
static pthread_key_t thread_key;
static struct thread_state *vacant_states;
static pthread_mutex_t vacant_lock = PTHREAD_MUTEX_INITIALIZER;

static void free_accounts(struct account *account)
{
	for (struct account *next; account; account = next) {
		next = account->other_cpu;
		free(account);
	}
}

static void on_thread_exit(void *value)
{
	struct thread_state *thread = value;

	hwassay_counters_close(&thread->counters);
	if (__atomic_load_n(&ledger->used_bytes, __ATOMIC_RELAXED) >= RECYCLE_FROM_BYTES) {
		pthread_mutex_lock(&vacant_lock);
		thread->occupant++;
		thread->next_vacant = vacant_states;
		vacant_states = thread;
		pthread_mutex_unlock(&vacant_lock);
		return;
	}
	for (size_t i = 0; i < thread->account_count; i++)
		free_accounts(thread->accounts[i]);
	free(thread->accounts);
	free(thread);
}

static void in_forked_child(void)
{
	struct thread_state *thread = pthread_getspecific(thread_key);
	int saved_errno = errno;

	pthread_mutex_init(&vacant_lock, NULL);
	vacant_states = NULL;
	hwassay_counters_after_fork();
	if (!thread)
		return;
	hwassay_counters_close(&thread->counters);
	for (size_t i = 0; i < thread->account_count; i++) {
		struct account *account = thread->accounts[i];

		if (account && account->owner == thread->occupant)
			account->inherited_depth += account->depth;
		for (; account; account = account->other_cpu) {
			account->depth = 0;
			account->record = NULL;
		}
	}
	errno = saved_errno;
}

static void connect_to_hwassay(void)
{
	int saved_errno = errno;
	bool connected;

	ledger = hwassay_ledger_attach();
	connected = ledger && pthread_key_create(&thread_key, on_thread_exit) == 0 &&
		    pthread_atfork(NULL, NULL, in_forked_child) == 0;
	if (connected) {
		counter_count = hwassay_counters_start(ledger);
		is_by_cpu = ledger->plan.by_cpu;
	}
	__atomic_store_n(&hwassay_account_mode, connected ? ACCOUNT_ON : ACCOUNT_OFF,
			 __ATOMIC_RELEASE);
	errno = saved_errno;
}

bool hwassay_account_decide(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, connect_to_hwassay);
	return hwassay_account_mode == ACCOUNT_ON;
}

/* Before the program can clear its environment or give up its user. */
__attribute__((constructor)) static void decide_early(void)
{
	hwassay_account_decide();
}

static struct thread_state *enter_thread(void)
{
	struct thread_state *thread = pthread_getspecific(thread_key);

	if (thread)
		return thread;
	pthread_mutex_lock(&vacant_lock);
	thread = vacant_states;
	if (thread)
		vacant_states = thread->next_vacant;
	pthread_mutex_unlock(&vacant_lock);
	if (!thread)
		thread = calloc(1, sizeof(*thread));
	if (thread && pthread_setspecific(thread_key, thread) != 0) {
		on_thread_exit(thread);
		return NULL;
	}
	return thread;
}

static bool make_room(struct thread_state *thread, size_t number)
{
	size_t count = 2 * number + 16;
	struct account **accounts;

	if (number < thread->account_count)
		return true;
	accounts = realloc(thread->accounts, count * sizeof(*accounts));
	if (!accounts)
		return false;
	memset(accounts + thread->account_count, 0,
	       (count - thread->account_count) * sizeof(*accounts));
	thread->accounts = accounts;
	thread->account_count = count;
	return true;
}

static struct ledger_totals *totals_of(struct ledger_record *record, uint64_t generation)
{
	return (struct ledger_totals *)((char *)record +
					ledger_totals_offset(counter_count, generation));
}

/* Its two totals follow it in the same block. */
static struct account *new_account(void)
{
	size_t own_bytes = sizeof(struct account) + counter_count * sizeof(uint64_t);
	size_t totals_bytes = ledger_totals_bytes(counter_count);
	struct account *account = calloc(1, own_bytes + 2 * totals_bytes);

	if (account) {
		account->totals = (struct ledger_totals *)((char *)account + own_bytes);
		account->earlier = (struct ledger_totals *)((char *)account->totals + totals_bytes);
	}
	return account;
}

static struct account *open_account(struct thread_state *thread, struct hwassay_region *region)
{
	struct account *account;

	if (!make_room(thread, region->number))
		return NULL;
	if (!thread->accounts[region->number])
		thread->accounts[region->number] = new_account();
	account = thread->accounts[region->number];
	if (!account)
		return NULL;
	if (account->owner != thread->occupant) {
		account->owner = thread->occupant;
		account->depth = 0;
		account->inherited_depth = 0;
	}
	if (account->record) {
		account->record->thread = 0;
		account->record->threads++;
	} else {
		account->record = hwassay_ledger_add(ledger, region->name, counter_count);
	}
	if (!account->record)
		return NULL;
	memset(account->totals, 0, ledger_totals_bytes(counter_count));
	memcpy(account->earlier, totals_of(account->record, account->record->generation),
	       ledger_totals_bytes(counter_count));
	return account;
}

/* NULL unless this thread has used the region. `*thread` may be NULL too. */
static struct account *existing_account(const struct hwassay_region *region,
					struct thread_state **thread)
{
	struct account *account;

	*thread = pthread_getspecific(thread_key);
	if (!*thread || region->number >= (*thread)->account_count)
		return NULL;
	account = (*thread)->accounts[region->number];
	return account && account->record && account->owner == (*thread)->occupant ? account : NULL;
}

/* NULL if memory, ours or the ledger's, has run out. */
static struct account *need_account(struct hwassay_region *region, struct thread_state **thread)
{
	struct account *account = existing_account(region, thread);
	int saved_errno;

	if (account)
		return account;
	saved_errno = errno;
	*thread = enter_thread();
	account = *thread ? open_account(*thread, region) : NULL;
	errno = saved_errno;
	return account;
}

/* Puts the account for `cpu` first in its region's list, and opens it. NULL if memory has run out.
 */
static struct account *move_account(struct thread_state *thread, struct hwassay_region *region,
				    int cpu)
{
	struct account **first = &thread->accounts[region->number];
	struct account **link = first;
	uint64_t inherited_depth = (*first)->inherited_depth;
	int saved_errno = errno;
	struct account *account;

	while (*link && (*link)->record && (*link)->record->cpu != cpu)
		link = &(*link)->other_cpu;
	account = *link ?: new_account();
	errno = saved_errno;
	if (!account)
		return NULL;
	*link = account->other_cpu;
	account->other_cpu = *first;
	*first = account;
	if (!need_account(region, &thread))
		return NULL;
	account->inherited_depth = inherited_depth;
	return account;
}

/* The account for a pass that begins now, on the current CPU. */
static struct account *place_account(struct thread_state *thread, struct account *account,
				     struct hwassay_region *region)
{
	int cpu = sched_getcpu();

	if (is_by_cpu && account->record->cpu >= 0 && account->record->cpu != cpu)
		account = move_account(thread, region, cpu);
	if (account)
		account->record->cpu = cpu;
	return account;
}

int hwassay_account_find(const char *name, struct hwassay_region **region)
{
	int rc = hwassay_region_find(name, region);

	if (rc < 0)
		ledger_count(rc == -EINVAL ? &ledger->bad_names : &ledger->dropped_calls);
	return rc;
}

int hwassay_account_prepare(struct hwassay_region *region)
{
	uint64_t counters[LEDGER_COUNTERS_MAX];
	struct thread_state *thread;

	if (!need_account(region, &thread))
		return -ENOMEM;
	hwassay_counters_read(&thread->counters, counters);
	return 0;
}

int hwassay_account_begin(struct hwassay_region *region)
{
	struct thread_state *thread;
	struct account *account = need_account(region, &thread);

	if (account && account->depth == 0)
		account = place_account(thread, account, region);
	if (!account) {
		ledger_count(&ledger->dropped_calls);
		return -ENOMEM;
	}
	if (account->depth++ == 0) {
		account->calls = 0;
		account->flops = 0;
		account->bytes = 0;
		account->record->unfinished++;
		/* The clock is innermost: reading, or first opening, the events is far slower. */
		account->counters_epoch =
			hwassay_counters_read(&thread->counters, account->begin_counters);
		account->begin_ns = hwassay_now_ns();
	}
	account->calls++;
	return 0;
}

/* Where no work is declared, a marker does no arithmetic that would count as the program's FLOPs.
 */
static double plus(double sum, double work)
{
	if (work == 0)
		return sum;
	__asm__ volatile("" : "+m"(work)); /* or the compiler may add first and choose afterwards */
	return sum + work;
}

static void declare_pass(struct account *account, const struct hwassay_region *region)
{
	account->flops = plus(account->flops, region->flops);
	account->bytes = plus(account->bytes, region->bytes);
}

static void publish(const struct account *account)
{
	const struct ledger_totals *own = account->totals;
	const struct ledger_totals *earlier = account->earlier;
	struct ledger_record *record = account->record;
	struct ledger_totals *spare = totals_of(record, record->generation + 1);

	spare->calls = earlier->calls + own->calls;
	spare->uncounted_calls = earlier->uncounted_calls + own->uncounted_calls;
	spare->nanoseconds = earlier->nanoseconds + own->nanoseconds;
	spare->first_begin_ns = earlier->calls ? earlier->first_begin_ns : own->first_begin_ns;
	spare->last_end_ns = own->calls ? own->last_end_ns : earlier->last_end_ns;
	spare->flops = plus(earlier->flops, own->flops);
	spare->bytes = plus(earlier->bytes, own->bytes);
	for (size_t i = 0; i < counter_count; i++)
		spare->counters[i] = earlier->counters[i] + own->counters[i];
	__atomic_store_n(&record->generation, record->generation + 1, __ATOMIC_RELEASE);
}

static void finish_pass(struct thread_state *thread, struct account *account,
			const struct hwassay_region *region)
{
	uint64_t end_ns = hwassay_now_ns();
	uint64_t counters[LEDGER_COUNTERS_MAX];
	struct ledger_totals *totals = account->totals;

	if (hwassay_counters_read(&thread->counters, counters) == account->counters_epoch)
		for (size_t i = 0; i < counter_count; i++)
			totals->counters[i] += counters[i] - account->begin_counters[i];
	else
		totals->uncounted_calls += account->calls;
	declare_pass(account, region);
	if (totals->calls == 0)
		totals->first_begin_ns = account->begin_ns;
	totals->last_end_ns = end_ns;
	totals->nanoseconds += end_ns - account->begin_ns;
	totals->calls += account->calls;
	totals->flops = plus(totals->flops, account->flops);
	totals->bytes = plus(totals->bytes, account->bytes);
	publish(account);
	account->record->unfinished--;
}

int hwassay_account_end(struct hwassay_region *region)
{
	struct thread_state *thread;
	struct account *account = need_account(region, &thread);

	if (!account)
		return -ENOMEM;
	if (account->depth == 0 && account->inherited_depth == 0) {
		account->record->stray_ends++;
		return -EINVAL;
	}
	if (account->depth == 0)
		account->inherited_depth--;
	else if (--account->depth == 0)
		finish_pass(thread, account, region);
	else
		declare_pass(account, region);
	return 0;
}

int hwassay_account_add_work(struct hwassay_region *region, double flops, double bytes)
{
	struct thread_state *thread;
	struct account *account = existing_account(region, &thread);

	if (!account || account->depth == 0)
		return -EINVAL;
	account->flops += flops;
	account->bytes += bytes;
	return 0;
}

int hwassay_account_reset(struct hwassay_region *region)
{
	struct thread_state *thread;
	struct account *account = existing_account(region, &thread);

	if (!account)
		return 0;
	if (account->depth)
		return -EBUSY;
	for (; account; account = account->other_cpu) {
		if (!account->record || account->owner != thread->occupant)
			continue;
		memset(account->totals, 0, ledger_totals_bytes(counter_count));
		publish(account);
	}
	return 0;
}

const struct ledger_totals *hwassay_account_totals(struct hwassay_region *region)
{
	struct thread_state *thread;
	struct account *account = existing_account(region, &thread);

	return account ? account->totals : NULL;
}
