#include "usage/banks/replay/loops.h"

#include <stdlib.h>

#include "base/memory.h"

struct loop_block {
	LLVMBasicBlockRef block;
	struct loop_block **predecessors; /* once for each edge */
	size_t predecessor_count;

	/* Its descendants in a depth-first search are numbered from `first` to `last`. */
	size_t first; /* 0 if it is unreachable */
	size_t last;
	unsigned next_successor;

	struct loop_block *header;	  /* of the innermost loop that holds it, or NULL */
	struct loop_block *outer_header;  /* if it is a header */
	const struct loop_block *seen_by; /* the header whose loop was last walked through it */
	LLVMValueRef counter;
};

static struct loop_block *find(const struct replay_loops *loops, LLVMBasicBlockRef block)
{
	return map_get(&loops->by_block, (uintptr_t)block);
}

static void list_blocks(struct replay_loops *loops, LLVMValueRef function)
{
	*loops = (struct replay_loops){ .blocks = memory_alloc(LLVMCountBasicBlocks(function),
							       sizeof(*loops->blocks)) };
	MODULE_EACH_BLOCK (block, function) {
		loops->blocks[loops->count].block = block;
		map_put(&loops->by_block, (uintptr_t)block, &loops->blocks[loops->count++]);
	}
	for (size_t i = 0; i < loops->count; i++) {
		LLVMValueRef branch = LLVMGetBasicBlockTerminator(loops->blocks[i].block);

		for (unsigned edge = 0; edge < LLVMGetNumSuccessors(branch); edge++) {
			struct loop_block *to = find(loops, LLVMGetSuccessor(branch, edge));

			*ARRAY_APPEND(to->predecessors, to->predecessor_count) = &loops->blocks[i];
		}
	}
}

/* Fills `order` with the reachable blocks, by `first`. Returns their number. */
static size_t search(struct replay_loops *loops, struct loop_block **order,
		     struct loop_block **stack)
{
	size_t count = 0;
	size_t depth = 0;

	stack[depth++] = order[count++] = loops->blocks;
	loops->blocks->first = count;
	while (depth) {
		struct loop_block *top = stack[depth - 1];
		LLVMValueRef branch = LLVMGetBasicBlockTerminator(top->block);
		struct loop_block *next;

		if (top->next_successor == LLVMGetNumSuccessors(branch)) {
			top->last = count;
			depth--;
			continue;
		}
		next = find(loops, LLVMGetSuccessor(branch, top->next_successor++));
		if (!next->first) {
			stack[depth++] = order[count++] = next;
			next->first = count;
		}
	}
	return count;
}

static bool descends(const struct loop_block *block, const struct loop_block *ancestor)
{
	return block->first >= ancestor->first && block->first <= ancestor->last;
}

/* A loop is those of its header's descendants that lead back to it (Havlak, 1997), which also holds
 * where a goto enters one from the side. Inner loops must have been walked. */
static void walk_loop(struct loop_block *header, struct loop_block **stack)
{
	size_t depth = 0;

	stack[depth++] = header;
	while (depth) {
		const struct loop_block *block = stack[--depth];

		for (size_t i = 0; i < block->predecessor_count; i++) {
			struct loop_block *member = block->predecessors[i];

			if (!descends(member, header) || member->seen_by == header)
				continue;
			member->seen_by = header;
			header->header = header;
			if (member == header)
				continue;
			if (member->header == member && !member->outer_header)
				member->outer_header = header;
			if (!member->header)
				member->header = header;
			stack[depth++] = member;
		}
	}
}

static LLVMValueRef read_counter(LLVMBuilderRef builder, const struct loop_block *header)
{
	return header ? LLVMBuildLoad2(builder, LLVMInt64Type(), header->counter, "") :
			module_number(0);
}

/* Entering a loop scatters the outer one's count over 64 bits, and each turn adds one. */
static void count_turns(LLVMBuilderRef builder, const struct loop_block *header)
{
	LLVMValueRef first = LLVMGetFirstInstruction(header->block);
	LLVMValueRef is_again;
	LLVMValueRef again;
	LLVMValueRef entered;

	LLVMPositionBuilderBefore(builder, first);
	is_again = LLVMBuildPhi(builder, LLVMInt1Type(), "");
	for (size_t i = 0; i < header->predecessor_count; i++) {
		LLVMValueRef comes_back = LLVMConstInt(
			LLVMInt1Type(), descends(header->predecessors[i], header), false);

		LLVMAddIncoming(is_again, &comes_back, &header->predecessors[i]->block, 1);
	}
	while (LLVMIsAPHINode(first))
		first = LLVMGetNextInstruction(first);
	LLVMPositionBuilderBefore(builder, first);
	again = LLVMBuildAdd(builder, read_counter(builder, header), module_number(1), "");
	entered = LLVMBuildMul(builder, read_counter(builder, header->outer_header),
			       module_number(0xd1342543de82ef95), "");
	LLVMBuildStore(builder, LLVMBuildSelect(builder, is_again, again, entered, ""),
		       header->counter);
}

void replay_loops_count_turns(struct replay_loops *loops, LLVMValueRef function)
{
	LLVMBuilderRef builder = LLVMCreateBuilder();
	struct loop_block **order;
	struct loop_block **stack;
	size_t count;

	list_blocks(loops, function);
	order = memory_alloc(loops->count, sizeof(*order));
	stack = memory_alloc(loops->count, sizeof(*stack));
	count = search(loops, order, stack);
	for (size_t i = count; i--;)
		walk_loop(order[i], stack);
	for (size_t i = 0; i < count; i++) {
		if (order[i]->header != order[i])
			continue;
		LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(loops->blocks->block));
		order[i]->counter = LLVMBuildAlloca(builder, LLVMInt64Type(), "");
		LLVMBuildStore(builder, module_number(0), order[i]->counter);
		count_turns(builder, order[i]);
	}
	free(stack);
	free(order);
	LLVMDisposeBuilder(builder);
}

void replay_loops_release(struct replay_loops *loops)
{
	for (size_t i = 0; i < loops->count; i++)
		free(loops->blocks[i].predecessors);
	free(loops->blocks);
	map_clear(&loops->by_block, NULL);
}

LLVMValueRef replay_loops_turn(const struct replay_loops *loops, LLVMBuilderRef builder,
			       LLVMBasicBlockRef block)
{
	return read_counter(builder, find(loops, block)->header);
}
