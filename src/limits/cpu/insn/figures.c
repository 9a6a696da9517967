#include "limits/cpu/insn/figures.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/text.h"
#include "limits/cpu/insn/recipes.h"

/* Nothing that is executed takes under a cycle, so a faster chain has links that are not. */
#define SHORTEST_REAL_LATENCY 0.75

/* Latencies are whole cycles: a smaller difference between two chains is the scheduler's. */
#define DISTINCT_CYCLES 0.4
#define DISTINCT_RATIO 1.1

struct form_loops {
	const struct insn_form *form;
	const struct insn_loop *items;
	size_t count;
};

__attribute__((format(printf, 2, 3))) static void remark(struct insn_figures *figures,
							 const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = text_vformat(format, args);
	va_end(args);
	text_append(&figures->remark, "%s%s", figures->remark ? "; " : "", text);
	free(text);
}

static const struct insn_loop *find_loop(const struct form_loops *loops, struct body_plan wanted)
{
	for (size_t i = 0; i < loops->count; i++) {
		const struct body_plan *plan = &loops->items[i].plan;

		if (plan->kind == wanted.kind && plan->operand == wanted.operand &&
		    plan->fast_values == wanted.fast_values && plan->padded == wanted.padded &&
		    plan->unchains == wanted.unchains)
			return &loops->items[i];
	}
	return NULL;
}

static struct insn_figure figure_of(const struct insn_loop *loop)
{
	if (!loop)
		return (struct insn_figure){ .state = FIGURE_ABSENT };
	if (loop->timed.signal || loop->unencodable)
		return (struct insn_figure){ .state = FIGURE_FAILED, .signal = loop->timed.signal };
	return (struct insn_figure){
		.state = loop->timed.pace.disturbed ? FIGURE_DISTURBED : FIGURE_CLEAN,
		.cycles = loop->timed.pace.cycles,
		.spread = loop->timed.pace.spread,
	};
}

/* The result is only as good as the worse of the two that it was picked from. */
static struct insn_figure pick(struct insn_figure first, struct insn_figure second,
			       bool second_wins)
{
	struct insn_figure picked = second_wins ? second : first;

	if (first.state == FIGURE_ABSENT || second.state == FIGURE_FAILED)
		return second;
	if (second.state == FIGURE_ABSENT || first.state == FIGURE_FAILED)
		return first;
	picked.state = first.state > second.state ? first.state : second.state;
	return picked;
}

static struct insn_figure lesser(struct insn_figure first, struct insn_figure second)
{
	return pick(first, second, second.cycles < first.cycles);
}

static struct insn_figure greater(struct insn_figure first, struct insn_figure second)
{
	return pick(first, second, second.cycles > first.cycles);
}

static bool is_clean(struct insn_figure figure)
{
	return figure.state == FIGURE_CLEAN;
}

static struct insn_figure chain_latency(const struct form_loops *loops, struct body_plan plan,
					struct insn_figures *figures)
{
	struct insn_figure dense = figure_of(find_loop(loops, plan)), padded, latency;

	plan.padded = true;
	padded = figure_of(find_loop(loops, plan));
	latency = pick(dense, padded, padded.cycles < dense.cycles - DISTINCT_CYCLES);
	if (!plan.fast_values)
		figures->dense_latency = greater(figures->dense_latency, dense);
	if (is_clean(latency) && latency.cycles < SHORTEST_REAL_LATENCY)
		latency.cycles = latency.spread = 0;
	return latency;
}

/* A chain can alternate between two latencies, as that of `xchg` does on Skylake. */
static double in_halves(double cycles)
{
	return fabs(cycles - round(cycles)) < DISTINCT_CYCLES ? round(cycles) :
								round(2 * cycles) / 2;
}

/* Operands are counted from 1, the destination first, as manuals do. */
static void remark_on_operands(const struct insn_figure *by_operand, struct insn_figures *figures)
{
	char *text = NULL;

	for (size_t i = 0; i < FORM_OPERANDS_MAX; i++)
		if (is_clean(by_operand[i]))
			text_append(&text, "%s%g from %s%zu", text ? ", " : "",
				    in_halves(by_operand[i].cycles), text ? "" : "operand ", i + 1);
	remark(figures, "latency %s", text);
	free(text);
}

static void remark_on_latency(const struct insn_form *form, const struct insn_figure *by_operand,
			      struct insn_figures *figures)
{
	double most = figures->latency.cycles, least = figures->least_latency.cycles;

	if (most == 0 && form->same_register)
		remark(figures, "%s idiom: waits for no input",
		       form->recipe->idiom == IDIOM_ZERO ? "zero" : "ones");
	else if (most == 0)
		remark(figures, "eliminated: done by renaming");
	else if (form->same_register)
		remark(figures, "not an idiom here");
	else if (most - least > DISTINCT_CYCLES && recipe_depends_on_values(form->recipe))
		remark(figures, "latency %.0f to %.0f by value", least, most);
	else if (most - least > DISTINCT_CYCLES || figures->round_trip.state != FIGURE_ABSENT)
		remark_on_operands(by_operand, figures);
	if (figures->dense_latency.state != FIGURE_ABSENT)
		remark(figures, "%.0f in a dense chain", figures->dense_latency.cycles);
}

static void derive_latency(const struct form_loops *loops, struct insn_figures *figures)
{
	struct insn_figure by_operand[FORM_OPERANDS_MAX] = { 0 };
	const struct insn_loop *round_trip = NULL;

	for (size_t i = 0; i < loops->count; i++) {
		struct body_plan plan = loops->items[i].plan;

		if (plan.kind == BODY_ROUND_TRIP) {
			round_trip = &loops->items[i];
		} else if (plan.kind != BODY_THROUGHPUT && !plan.padded) {
			struct insn_figure latency = chain_latency(loops, plan, figures);

			by_operand[plan.operand] = latency;
			figures->latency = greater(figures->latency, latency);
			figures->least_latency = lesser(figures->least_latency, latency);
		}
	}
	if (!is_clean(figures->latency) || figures->latency.cycles == 0 ||
	    figures->dense_latency.cycles < figures->latency.cycles + DISTINCT_CYCLES)
		figures->dense_latency.state = FIGURE_ABSENT;
	figures->round_trip = figure_of(round_trip);
	if (is_clean(figures->latency))
		remark_on_latency(loops->form, by_operand, figures);
	/* The operand from the other file is the slow one, and can't be timed alone. */
	if (round_trip)
		figures->latency.state = FIGURE_ABSENT;
	if (round_trip && is_clean(figures->round_trip))
		remark(figures, "round trip with %s: %.0f",
		       ZydisMnemonicGetString(round_trip->way_back), figures->round_trip.cycles);
}

static struct insn_figure rthroughput_on(const struct form_loops *loops, bool fast_values)
{
	struct body_plan plan = { .kind = BODY_THROUGHPUT, .fast_values = fast_values };
	struct insn_figure plain = figure_of(find_loop(loops, plan));

	plan.unchains = true;
	return lesser(plain, figure_of(find_loop(loops, plan)));
}

/* Too few registers leave the uses waiting for their own earlier results. */
static bool is_short_of_registers(const struct form_loops *loops, double rthroughput)
{
	const struct insn_loop *loop =
		find_loop(loops, (struct body_plan){ .kind = BODY_THROUGHPUT });
	struct insn_figure chain =
		figure_of(find_loop(loops, (struct body_plan){ .kind = BODY_CHAIN }));

	return is_clean(chain) && chain.cycles >= SHORTEST_REAL_LATENCY &&
	       rthroughput * loop->chains < DISTINCT_RATIO * chain.cycles;
}

static void derive_rthroughput(const struct form_loops *loops, struct insn_figures *figures)
{
	struct insn_figure slow = rthroughput_on(loops, false), fast = rthroughput_on(loops, true);
	double most, least;

	figures->rthroughput = greater(slow, fast);
	figures->least_rthroughput = lesser(slow, fast);
	if (!is_clean(figures->rthroughput))
		return;
	most = figures->rthroughput.cycles;
	least = figures->least_rthroughput.cycles;
	if (most > DISTINCT_RATIO * least)
		remark(figures, "throughput %.1f to %.1f by value", least, most);
	else if (body_needs_unchaining(loops->form) || is_short_of_registers(loops, most))
		remark(figures, "the loop may limit its throughput");
}

struct insn_figures figures_derive(const struct insn_loop *loops, size_t count)
{
	const struct form_loops own = { loops[0].plan.form, loops, count };
	struct insn_figures figures = { 0 };

	derive_latency(&own, &figures);
	derive_rthroughput(&own, &figures);
	return figures;
}
