#include "platform/gpu/architecture.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/tsv.h"
#include "platform/gpu/card_name.h"

#define LANES_IN_A_CU 64

extern const char embedded_gpu_architectures_tsv[];

static const char *const rate_columns[GPU_OPERATION_COUNT] = {
	"fp32_fma",  "fp32_best", "fp64_fma", "fp16_fma",
	"int32_add", "int32_mul", "mul24",    "transcendental",
};

static const struct tsv *architectures(void)
{
	static struct tsv table;

	if (!table.text)
		tsv_open(&table, embedded_gpu_architectures_tsv);
	return &table;
}

static struct gpu_rate read_rate(const struct tsv *table, size_t row, const char *column)
{
	const char *cell = tsv_text(table, row, column);
	struct gpu_rate rate = {
		.per_cycle = tsv_real(table, row, column),
		.unconfirmed =
			text_matches_any(tsv_text(table, row, "unconfirmed"), column, FNM_CASEFOLD),
	};

	if (text_equal(cell, "none"))
		rate.missing = "no hardware for it";
	else if (text_equal(cell, "multi"))
		rate.missing = "takes several instructions";
	else if (isnan(rate.per_cycle))
		rate.missing = "no rate is known";
	return rate;
}

bool gpu_architecture_at(size_t index, struct gpu_architecture *architecture)
{
	const struct tsv *table = architectures();

	if (index >= table->row_count)
		return false;
	*architecture = (struct gpu_architecture){
		.id = tsv_text(table, index, "id"),
		.vendor = tsv_text(table, index, "vendor"),
		.title = tsv_text(table, index, "title"),
		.unit = tsv_text(table, index, "unit"),
		.source = tsv_text(table, index, "source"),
		.note = tsv_text(table, index, "note"),
		.wave = (unsigned)tsv_real(table, index, "wave"),
		.simds = (unsigned)tsv_real(table, index, "simds"),
		.lanes = (unsigned)tsv_real(table, index, "lanes"),
		.quotes_plain_fma = text_equal(tsv_text(table, index, "quoted"), "fp32_fma"),
	};
	for (size_t i = 0; i < GPU_OPERATION_COUNT; i++)
		architecture->rates[i] = read_rate(table, index, rate_columns[i]);
	return true;
}

void gpu_architecture_count_cus(struct gpu_architecture *architecture)
{
	if (!text_equal(architecture->unit, "WGP"))
		return;
	architecture->unit = "CU";
	architecture->simds /= 2;
	for (size_t i = 0; i < GPU_OPERATION_COUNT; i++)
		architecture->rates[i].per_cycle /= 2;
}

/* The words of the name ("gfx90a:xnack-", "RX 5500 XT (navi14, LLVM 15)"), unless a vendor's
 * query says it better. */
static char *identifying_words(const struct gpu_identity *identity)
{
	uint32_t ip = identity->intel_ip_version;

	if (identity->nvidia_major)
		return text_format("sm_%u%u", identity->nvidia_major, identity->nvidia_minor);
	if (ip >> 22)
		return text_format("ip%u.%u", ip >> 22, (ip >> 14) & 0xff);
	return text_copy(identity->name);
}

static bool row_fits(size_t row, const struct gpu_identity *identity)
{
	const struct tsv *table = architectures();
	const char *board = tsv_text(table, row, "board");
	char *words = identifying_words(identity);
	bool found = false;

	for (char *rest = words; rest && !found;)
		found = text_matches_any(tsv_text(table, row, "names"), strsep(&rest, " :+,()"),
					 FNM_CASEFOLD);
	free(words);
	return found &&
	       (strcasestr(identity->amd_board, board) || strcasestr(identity->name, board));
}

bool gpu_architecture_recognise(const struct gpu_identity *identity,
				struct gpu_architecture *architecture)
{
	/* AMD's runtimes name a device by its chip alone; Mesa puts the chip in brackets. */
	bool counts_cus = identity->amd_lanes_per_unit ?
				  identity->amd_lanes_per_unit == LANES_IN_A_CU :
				  strchr(identity->name, '(') != NULL;

	for (size_t row = 0; row < architectures()->row_count; row++) {
		if (!row_fits(row, identity))
			continue;
		gpu_architecture_at(row, architecture);
		if (counts_cus)
			gpu_architecture_count_cus(architecture);
		return true;
	}
	return false;
}

static bool card_row_at(size_t index, struct card_name_row *row)
{
	const struct tsv *table = architectures();

	if (index >= table->row_count)
		return false;
	*row = (struct card_name_row){ tsv_text(table, index, "id"),
				       tsv_text(table, index, "vendor"),
				       tsv_text(table, index, "cards") };
	return true;
}

bool gpu_architecture_of_card(const char *name, struct gpu_architecture *architecture)
{
	int index = card_name_find(name, card_row_at);

	return index >= 0 && gpu_architecture_at(index, architecture);
}

/* A name with another number is another chip, so only one without is taken to be misspelt. */
static int refuse_name(const char *name, struct error *err)
{
	struct gpu_architecture row;
	char *guesses = NULL;

	for (size_t i = 0; strlen(name) > 2 && gpu_architecture_at(i, &row); i++)
		if (strcasestr(row.title, name) ||
		    (!strpbrk(name, "0123456789") && text_distance(name, row.id) <= 2))
			text_append(&guesses, "%s%s (%s)", guesses ? " or " : "did you mean ",
				    row.id, row.title);
	error_format(
		err,
		"no single architecture is known as '%.60s'; %s%s'hwassay peak --list' names them",
		name, guesses ?: "", guesses ? "? " : "");
	free(guesses);
	return -EINVAL;
}

int gpu_architecture_find(const char *name, struct gpu_architecture *architecture,
			  struct error *err)
{
	struct gpu_identity identity = { 0 };

	snprintf(identity.name, sizeof(identity.name), "%s", name);
	if (gpu_architecture_recognise(&identity, architecture) ||
	    gpu_architecture_of_card(name, architecture))
		return 0;
	return refuse_name(name, err);
}
