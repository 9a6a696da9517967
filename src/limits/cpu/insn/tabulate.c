#include "limits/cpu/insn/tabulate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/statistics.h"
#include "base/text.h"
#include "limits/cpu/insn/figures.h"

#define CYCLES .role = COLUMN_VALUE, .type = TYPE_REAL, .unit = UNIT_CYCLES, .better = BETTER_LOWER

static const struct column form_columns[] = {
	{ .name = "device", .role = COLUMN_KEY },
	{ .name = "form", .role = COLUMN_KEY },
	{ .name = "encoding", .role = COLUMN_KEY },
	{ .name = "extension", .role = COLUMN_LABEL },
};

static const struct column instruction_columns[] = {
	{ .name = "device", .role = COLUMN_KEY },
	{ .name = "form", .role = COLUMN_KEY },
	{ .name = "encoding", .role = COLUMN_KEY },
	{ .name = "extension", .role = COLUMN_LABEL, .detail = true },
	{
		.name = "latency_cycles",
		.heading = "latency",
		CYCLES,
		.help = "Core cycles until the next instruction can use the result, from the "
			"slowest operand and on the slowest values",
	},
	{
		.name = "rthroughput_cycles",
		.heading = "recip. throughput",
		CYCLES,
		.help = "Core cycles per instruction when they are independent: 0.5 is two a cycle",
	},
	{
		.name = "latency_min_cycles",
		.heading = "least latency",
		CYCLES,
		.detail = true,
		.help = "From the fastest operand and on the fastest values",
	},
	{
		.name = "rthroughput_min_cycles",
		.heading = "least recip. throughput",
		CYCLES,
		.detail = true,
		.help = "On the fastest values",
	},
	{
		.name = "latency_dense_cycles",
		.heading = "dense latency",
		CYCLES,
		.detail = true,
		.help = "In a chain with nothing between its links; only where that is slower",
	},
	{
		.name = "round_trip_cycles",
		.heading = "round trip",
		CYCLES,
		.detail = true,
		.help = "Of an instruction that crosses register files, with the move that crosses "
			"back",
	},
	{ .name = "remark", .role = COLUMN_LABEL },
};

struct tally {
	size_t forms;
	size_t memory_forms;
	size_t disturbed;
	size_t rough;
	size_t failed;
};

static struct row *add_form_row(struct table *table, const struct insn_form *form)
{
	struct row *row = table_add_row(table);

	row_set_text(row, "device", "cpu");
	row_set_text(row, "form", form->name);
	row_set_text(row, "encoding", form_encoding_name(form));
	row_set_text(row, "extension", form->extension);
	return row;
}

void tabulate_forms(const struct insn_selection *selection, struct document *document)
{
	struct table *table =
		document_add_table(document, "forms", "Forms that this CPU can be timed on",
				   form_columns, ARRAY_LENGTH(form_columns));

	for (size_t i = 0; i < selection->count; i++)
		add_form_row(table, selection->forms[i]);
}

static void set_if_clean(struct row *row, const char *column, struct insn_figure figure)
{
	if (figure.state == FIGURE_CLEAN)
		row_set_real(row, column, round(figure.cycles * 1000) / 1000);
}

static void set_figure(struct row *row, const char *column, struct insn_figure figure)
{
	set_if_clean(row, column, figure);
	if (figure.state == FIGURE_CLEAN && figure.cycles > 0)
		row_set_spread(row, column, round(figure.spread * 1e4) / 1e4);
	else if (figure.state == FIGURE_DISTURBED)
		row_set_missing(row, column,
				"disturbed: too few samples were taken on a quiet core");
	else if (figure.state == FIGURE_FAILED && figure.signal)
		row_set_missing(row, column, "its loop faulted: %s", strsignal(figure.signal));
	else if (figure.state == FIGURE_FAILED)
		row_set_missing(row, column, "Zydis could not encode its loop");
}

static const char *why_no_latency(const struct insn_form *form, const struct insn_figures *figures)
{
	if (form_uses_memory(form))
		return "a form with memory is timed for throughput only";
	if (figures->round_trip.state != FIGURE_ABSENT)
		return "it crosses register files, so only a round trip can be timed";
	return "no latency: its result can't be its own next input";
}

static void add_figures_row(struct table *table, const struct insn_loop *loops, size_t count,
			    struct tally *tally)
{
	const struct insn_form *form = loops[0].plan.form;
	struct insn_figures figures = figures_derive(loops, count);
	struct row *row = add_form_row(table, form);
	enum figure_state states[] = { figures.latency.state, figures.rthroughput.state,
				       figures.round_trip.state };
	enum figure_state worst = FIGURE_ABSENT;
	bool rough = false;

	row_set_source(row, SOURCE_TIMED);
	if (figures.latency.state == FIGURE_ABSENT)
		row_set_missing(row, "latency_cycles", "%s", why_no_latency(form, &figures));
	set_figure(row, "latency_cycles", figures.latency);
	set_figure(row, "rthroughput_cycles", figures.rthroughput);
	set_figure(row, "round_trip_cycles", figures.round_trip);
	set_if_clean(row, "latency_min_cycles", figures.least_latency);
	set_if_clean(row, "rthroughput_min_cycles", figures.least_rthroughput);
	set_if_clean(row, "latency_dense_cycles", figures.dense_latency);
	for (size_t i = 0; i < ARRAY_LENGTH(states); i++)
		worst = states[i] > worst ? states[i] : worst;
	for (size_t i = 0; worst == FIGURE_CLEAN && i < count; i++)
		rough |= loops[i].timed.pace.rough;
	if (worst == FIGURE_DISTURBED || rough)
		text_append(&figures.remark, "%s%s", figures.remark ? "; " : "",
			    rough ? "few samples" : "disturbed");
	row_set_text(row, "remark", figures.remark);
	free(figures.remark);
	tally->forms++;
	tally->memory_forms += form_uses_memory(form);
	tally->disturbed += worst == FIGURE_DISTURBED;
	tally->rough += rough;
	tally->failed += worst == FIGURE_FAILED;
}

static double median_hertz(const struct insn_loops *loops)
{
	double *values = memory_alloc(loops->count, sizeof(*values)), median;
	size_t count = 0;

	for (size_t i = 0; i < loops->count; i++)
		if (loops->items[i].timed.pace.hertz > 0)
			values[count++] = loops->items[i].timed.pace.hertz;
	median = statistics_median(values, count);
	free(values);
	return median;
}

static void summarise(const struct tally *tally, const char *core, double hertz,
		      struct document *document)
{
	document_add_summary(
		document, "Timed %s form%s on %s, %s of them with memory.",
		unit_format_exact(tally->forms).text, tally->forms == 1 ? "" : "s", core,
		tally->memory_forms ? unit_format_exact(tally->memory_forms).text : "none");
	if (hertz > 0) {
		document_add_summary(document, "Cycles are the core's own, which ran at about %s.",
				     unit_format(hertz, UNIT_HERTZ).text);
		document_set_condition_real(document, "core_hertz", hertz);
	}
	if (tally->disturbed)
		document_add_remark(
			document, FINDING_WARNING, "instructions-disturbed",
			"%zu of %zu forms lack a figure, because something else shared the core "
			"whenever they were timed: probably an SMT sibling, which may be another "
			"guest's. Run again, or allow more time with --time.",
			tally->disturbed, tally->forms);
	if (tally->rough)
		document_add_remark(
			document, FINDING_NOTE, "instructions-rough",
			"%zu of %zu forms got few samples on a quiet core, and may read too slow. "
			"Allow more time with --time.",
			tally->rough, tally->forms);
	if (tally->failed)
		document_add_remark(
			document, FINDING_WARNING, "instructions-failed",
			"%zu of %zu forms could not be run, although the CPU announces their "
			"extensions. Each one's note says why.",
			tally->failed, tally->forms);
}

void tabulate_figures(const struct insn_loops *loops, const char *core, struct document *document)
{
	struct table *table =
		document_add_table(document, "instructions",
				   "Latency (cycles until the result can be used) and reciprocal "
				   "throughput (cycles per independent instruction)",
				   instruction_columns, ARRAY_LENGTH(instruction_columns));
	struct tally tally = { 0 };

	for (size_t first = 0, end; first < loops->count; first = end) {
		end = loops_end_of_form(loops, first);
		add_figures_row(table, loops->items + first, end - first, &tally);
	}
	summarise(&tally, core, median_hertz(loops), document);
}
