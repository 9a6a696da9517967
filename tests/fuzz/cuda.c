/* What a CUDA program's processes write, and what nvdisasm prints. */
#include <string.h>

#include "base/text.h"
#include "fuzz/targets.h"
#include "usage/gpu/accesses.h"
#include "usage/gpu/log_reader.h"
#include "usage/gpu/run_tables.h"
#include "verdict/gpu/tables.h"

static void judge(const struct gpu_recording *recording)
{
	struct gpu_judgement judgement = gpu_judge(recording, NULL);
	struct document *document = document_new(NULL);

	gpu_describe_run(&judgement, false, document);
	gpu_tabulate_run(recording, document);
	gpu_tabulate_kernels(&judgement, document);
	gpu_tabulate_causes(&judgement, document);
	gpu_tabulate_sums(&judgement, document);
	gpu_tabulate_accesses(recording, NULL, document);
	fuzz_require(document_table(document, "gpu_kernels")->row_count == recording->kernel_count);
	document_free(document);
	gpu_judgement_release(&judgement);
}

static bool run_log(const char *text, size_t size_bytes)
{
	struct symbols *symbols = symbols_new();
	struct gpu_recording *recording = gpu_recording_new(symbols, 0);
	struct gpu_log_reader *reader = gpu_log_reader_new(recording, "/nonexistent", false);
	char *copy = text_copy(text), *rest = copy;
	bool is_whole;

	(void)size_bytes;
	/* A mapping would have it open whatever file the input names. */
	for (char *line; (line = strsep(&rest, "\n"));)
		if (!text_starts_with(line, "mapping"))
			gpu_log_read_line(reader, line);
	gpu_log_reader_close(reader);
	gpu_recording_finish(recording, 1);
	gpu_work_resolve(recording, NULL, NULL);
	judge(recording);
	is_whole = recording->kernel_count == 2 &&
		   recording->kernels[0]->batches[0]->variant->work.counted;
	gpu_recording_free(recording);
	symbols_free(symbols);
	free(copy);
	return is_whole;
}

static const char *const log_seeds[] = {
	"process\t7\tsolver\nstart\t10\n"
	"device\t0\t6\t9\t0\t132\t1980000\t3352320000000\t52428800\t2048\t32\t65536\t233472\t1024\t"
	"H100\n"
	"range\t5\t0\tstep\nrange\t6\t5\tsolve\npass\t6\t900\nprobe\t1\nskip\t2\t1\n"
	"site\t3\nframe\t4096\t8192\norigin\t1\t3\t7\t2\t0\t0300000002000000\n"
	"call\t9\t1000000\t4096\t1\t1\tcublasSgemm_v2\n"
	"variant\t1\t8\t4\t1\t1\t64\t1\t1\t32\t1024\t0\t0\t0\t_Z5triadPfPKfS1_\n"
	"variant\t2\t4\t4\t1\t1\t64\t1\t1\t32\t0\t9\t1\t0\t_ZN7cutlass6KernelI3gemmEEv\n"
	"kernel\t0\t7\t1000\t90000\t1\t6\nkernel\t0\t8\t2000\t30000\t2\t5\n"
	"counts\t1\t16383\ncode\t18\t_Z5triadPfPKfS1_\n"
	"step\t0\t8\t256\t64\t32\t16\t8\t256\t4\t8\t0\t0\t0\t0\t1\nbuffer\t4096\t65536\n"
	"pause\t0\t100000\t200000\t1\t6\t8\ncopy\t0\t7\t300000\t400000\t0\t1\t4096\n"
	"problem\t1\t50\trefused\nend\t0\n",
	NULL,
};

const struct fuzz_target fuzz_cuda_log = { "cuda-log", run_log, log_seeds, false };

static bool run_listing(const char *text, size_t size_bytes)
{
	char *part = sass_listing_of(text, "triad"), *name = cuda_kernel_name(text);
	struct sass_code *code = sass_parse(part ?: text);
	bool has_instructions = code->count > 0;

	(void)size_bytes;
	for (size_t i = 0; i < code->count; i++) {
		fuzz_require(sass_at(code, code->instructions[i].offset) == &code->instructions[i]);
		fuzz_require(code->instructions[i].sharers > 0);
	}
	sass_free(code);
	free(part);
	free(name);
	return has_instructions;
}

static const char *const listing_seeds[] = {
	"\t.section\t.text.triad,\"ax\",@progbits\n"
	"\t//## File \"/src/a.cu\", line 15 inlined at \"/src/a.cu\", line 24\n"
	"        /*0000*/                   LDG.E.128 R8, desc[UR4][R2.64+-0x10] ;\n"
	"        /*0010*/               @P0 FFMA32I R0, R1, 3, R0 ;\n"
	"        /*0020*/                   HGMMA.64x128x16.F32.BF16 R24, gdesc[UR8], R24 ;\n"
	"        /*0030*/                   HMMA.16816.F32 R4, R8, R12, R4 ;\n"
	"        /*0040*/                   LDSM.16.M88.4 R4, [R2] ;\n",
	"_ZN7cutlass6KernelINS_4gemm5ShapeILi64ELi8EEENS1_4TileIS3_EEEEv\n/*0*/ FADD R0, R1, R2",
	NULL,
};

const struct fuzz_target fuzz_cuda_listing = { "cuda-listing", run_listing, listing_seeds, false };
