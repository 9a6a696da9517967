/* Each group of 128 work-items multiplies A (64 rows) by B (256 columns) from local memory, STEPS
 * times an iteration. Both are one slice of 32 bytes deep.
 *
 * OpenCL compiles for a target that has no wgmma. So those instructions are comments here, marked
 * with LATER, and the host builds the resulting PTX again with the marks taken out. In INSTRUCTION,
 * %0 to %127 are the sums, %128 and %129 describe A and B, and `adding` is false to start afresh. A
 * program repeats this file for each format. */
#ifndef SUMS
#define SUMS 128
#define A_WORDS (64 * 8)
#define WORDS ((64 + 256) * 8)

#define EIGHT(F, r) F(r), F(r + 1), F(r + 2), F(r + 3), F(r + 4), F(r + 5), F(r + 6), F(r + 7)
#define THIRTY_TWO(F, r) EIGHT(F, r), EIGHT(F, r + 8), EIGHT(F, r + 16), EIGHT(F, r + 24)
#define EVERY(F) THIRTY_TWO(F, 0), THIRTY_TWO(F, 32), THIRTY_TWO(F, 64), THIRTY_TWO(F, 96)
#define SUM_OPERAND(r) "+" SUM_REGISTER(sums[r])

/* In units of 16 bytes: where it starts, then the step to the next block of 8 rows by 16 bytes along
 * the depth (8), and along the rows (16). From the PTX manual's section on matrix descriptors. */
ulong describe(local const uint *matrix)
{
	return ((uint)(size_t)matrix & 0x3ffff) >> 4 | 8UL << 16 | 16UL << 32;
}
#endif

kernel void NAME(TIMED, global const uint *operands, global int *results)
{
	local uint matrices[WORDS] __attribute__((aligned(128)));
	const ulong a = describe(matrices), b = describe(matrices + A_WORDS);
	SUM sums[SUMS];
	int total = 0;

	for (int i = get_local_id(0); i < WORDS; i += get_local_size(0))
		matrices[i] = operands[i];
	UNROLLED for (int r = 0; r < SUMS; r++)
		sums[r] = 0;
	asm volatile(LATER "fence.proxy.async;\n" ::: "memory");
	barrier(CLK_LOCAL_MEM_FENCE);
	STAMP_START;
	ROLLED for (uint i = 0; i < iterations; i++) {
		asm volatile(LATER "wgmma.fence.sync.aligned;\n" : EVERY(SUM_OPERAND) : : "memory");
		UNROLLED for (int step = 0; step < STEPS; step++)
			asm volatile(LATER "{ .reg .pred adding; setp.ne.b32 adding, %130, 0; " INSTRUCTION " }\n"
				     : EVERY(SUM_OPERAND)
				     : "l"(a), "l"(b), "r"(step));
		asm volatile(LATER "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\n"
			     : EVERY(SUM_OPERAND)
			     :
			     : "memory");
		total += (int)sums[0];
	}
	STAMP_END;
	UNROLLED for (int r = 1; r < SUMS; r++)
		total += (r + 1) * (int)sums[r];
	results[get_global_id(0)] = total;
}

#undef INSTRUCTION
#undef NAME
#undef SUM
#undef SUM_REGISTER
