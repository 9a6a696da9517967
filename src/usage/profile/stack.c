#include "usage/profile/stack.h"

#include "base/text.h"

#define NATIVE_LIMIT 512
#define PYTHON_LIMIT 512
#define REMARK_LIMIT 3 /* the program, and a cut in either kind of frames */
#define PATH_LIMIT (NATIVE_LIMIT + 1 + PYTHON_LIMIT + REMARK_LIMIT)

/* The frames of both kinds, the innermost first, and the path, which is filled from its end. */
struct weaving {
	struct profile_tree *tree;
	struct profile_process *process;
	const struct profile_stack *stack;
	struct unwind_frame natives[NATIVE_LIMIT];
	struct unwind_result native;
	struct python_frame pythons[PYTHON_LIMIT];
	struct python_frames python;
	size_t next_python;
	const struct symbol_object *interpreter; /* once a Python frame is on the path */
	const struct symbol_function *callee;
	const struct profile_frame *frames[PATH_LIMIT];
	size_t first;
};

static void add_caller(struct weaving *weaving, const struct profile_frame *frame)
{
	weaving->frames[--weaving->first] = frame;
}

static const struct profile_frame *remark(struct profile_tree *tree, const char *text)
{
	return profile_tree_named(tree, PROFILE_FRAME_REMARK, text);
}

/* Told apart by where it calls itself, a recursive function's paths would double at each level. */
static void add_native(struct weaving *weaving, const struct unwind_frame *native)
{
	const struct profile_tree_code *code;

	if (!native->object) {
		add_caller(weaving, remark(weaving->tree, SYMBOLS_UNKNOWN));
		return;
	}
	code = profile_tree_code(weaving->tree, native->object, native->offset);
	/* The method takes the place of Java's interpreter, except where that itself takes the
	 * time. */
	if (native->java_method &&
	    jit_names_seek_java_method(weaving->process->jit, native->java_method)) {
		if (native == weaving->natives)
			add_caller(weaving, &code->frame);
		code = profile_tree_code(weaving->tree, native->object, native->java_method);
	}
	add_caller(weaving, code->function && code->function == weaving->callee ?
				    profile_tree_whole_function(weaving->tree, code) :
				    &code->frame);
	weaving->callee = code->function;
}

/* Frames in a row that are not known stand as one. */
static void add_python(struct weaving *weaving)
{
	const struct profile_frame *frame =
		profile_tree_python(weaving->tree, &weaving->pythons[weaving->next_python++]);

	if (*frame->file || weaving->first == PATH_LIMIT ||
	    weaving->frames[weaving->first] != frame)
		add_caller(weaving, frame);
	weaving->callee = NULL;
}

/* Stripped of its name, a cold part of the loop is missed here, and only here. */
static bool is_evaluation_loop(const struct unwind_frame *native)
{
	const char *name = symbols_function_name(symbols_function(native->object, native->offset));

	return text_starts_with(name, "_PyEval_EvalFrame") || text_starts_with(name, "_TAIL_CALL_");
}

/* Whether the next Python frame is one that this C frame runs. */
static bool runs_next_python(const struct weaving *weaving, const struct unwind_frame *native)
{
	uint64_t anchor;

	if (weaving->next_python == weaving->python.count || !native->object ||
	    weaving->stack->python_is_of_caller)
		return false;
	anchor = weaving->pythons[weaving->next_python].anchor;
	if (!anchor || !native->stack_end)
		return is_evaluation_loop(native);
	return anchor < native->stack_end;
}

/* Frames that were read late may have been called since the stack was copied. */
static void skip_later_pythons(struct weaving *weaving, const struct unwind_frame *native,
			       uint64_t stack_start)
{
	while (weaving->stack->python_is_late && runs_next_python(weaving, native) &&
	       weaving->pythons[weaving->next_python].anchor &&
	       (weaving->pythons[weaving->next_python].anchor < stack_start ||
		!is_evaluation_loop(native)))
		weaving->next_python++;
}

static void add_pythons_of(struct weaving *weaving, const struct unwind_frame *native)
{
	uint64_t anchor = weaving->pythons[weaving->next_python].anchor;

	while (weaving->next_python < weaving->python.count &&
	       weaving->pythons[weaving->next_python].anchor == anchor)
		add_python(weaving);
	weaving->interpreter = native->object;
}

/* The interpreter's C frames are kept below the innermost Python frame, where they tell what that
 * was doing. Above it they only pass calls on. */
static void weave(struct weaving *weaving)
{
	uint64_t stack_start = weaving->stack->native.registers[UNWIND_RSP];
	bool is_whole = weaving->native.end == UNWIND_WHOLE;

	for (size_t i = 0; i < weaving->native.count; i++) {
		const struct unwind_frame *native = &weaving->natives[i];

		skip_later_pythons(weaving, native, stack_start);
		if (runs_next_python(weaving, native))
			add_pythons_of(weaving, native);
		else if (weaving->python.is_cut && weaving->next_python == weaving->python.count)
			is_whole = false;
		else if (!weaving->interpreter || native->object != weaving->interpreter)
			add_native(weaving, native);
		else if (weaving->stack->python_is_late &&
			 weaving->next_python == weaving->python.count)
			weaving->python.is_cut = is_evaluation_loop(native);
		stack_start = native->stack_end;
	}
	while (weaving->stack->python_is_of_caller && weaving->next_python < weaving->python.count)
		add_python(weaving);
	if (is_whole)
		return;
	if (!weaving->interpreter || !weaving->python.count)
		add_caller(weaving, remark(weaving->tree, weaving->native.end == UNWIND_LOST ?
								  PROFILE_UNKNOWN_CALLERS :
								  PROFILE_STACK_CUT));
	while (weaving->next_python < weaving->python.count)
		add_python(weaving);
	if (weaving->python.is_cut)
		add_caller(weaving, remark(weaving->tree, PROFILE_STACK_CUT));
}

static bool is_in_libc(const struct profile_frame *frame)
{
	return frame->kind == PROFILE_FRAME_CODE &&
	       text_starts_with(symbols_object_name(frame->object), "libc.");
}

/* Python's outermost frame says where the thread began better than _start and libc do, and they are
 * not always within the copy. */
static void drop_callers_of_python(struct weaving *weaving)
{
	const struct profile_frame **frames = weaving->frames;

	if (!weaving->interpreter)
		return;
	weaving->first += frames[weaving->first]->kind == PROFILE_FRAME_CODE &&
			  is_in_libc(frames[weaving->first + 1]);
	while (is_in_libc(frames[weaving->first]))
		weaving->first++;
}

static struct unwind_result locate_addresses(const struct profile_stack *stack,
					     struct profile_process *process,
					     struct unwind_frame *natives)
{
	size_t count = stack->address_count < NATIVE_LIMIT ? stack->address_count : NATIVE_LIMIT;

	for (size_t i = 0; i < count; i++) {
		natives[i] = (struct unwind_frame){ .stack_end = stack->addresses[i].stack_end };
		profile_process_locate(stack->addresses[i].pc - 1, &natives[i], process);
	}
	return (struct unwind_result){ count,
				       count < stack->address_count ? UNWIND_CUT : UNWIND_WHOLE };
}

struct profile_stack_place profile_stack_place(struct profile_tree *tree,
					       struct profile_process *process,
					       const struct profile_stack *stack)
{
	struct profile_stack_place place = { 0 };
	struct weaving weaving; /* too large to clear for each sample */

	weaving.tree = tree;
	weaving.process = process;
	weaving.stack = stack;
	weaving.next_python = 0;
	weaving.interpreter = NULL;
	weaving.callee = NULL;
	weaving.first = PATH_LIMIT;
	weaving.python = python_decode(&process->python, stack->python, stack->python_bytes,
				       weaving.pythons, PYTHON_LIMIT);
	weaving.native = stack->native.registers[UNWIND_PC] ?
				 unwind(&stack->native, profile_process_locate, process,
					weaving.natives, NATIVE_LIMIT) :
				 locate_addresses(stack, process, weaving.natives);
	if (weaving.native.count && weaving.natives[0].object)
		place.code = profile_tree_code(tree, weaving.natives[0].object,
					       weaving.natives[0].offset);
	place.frame = place.code ? &place.code->frame :
				   remark(tree, weaving.native.count ? SYMBOLS_UNKNOWN :
								       PROFILE_UNKNOWN_PATH);
	if (weaving.native.count)
		weave(&weaving);
	else
		add_caller(&weaving, place.frame);
	drop_callers_of_python(&weaving);
	add_caller(&weaving, profile_tree_named(tree, PROFILE_FRAME_PROGRAM, process->program));
	place.path =
		profile_tree_path(tree, weaving.frames + weaving.first, PATH_LIMIT - weaving.first);
	return place;
}
