#include "platform/cuda/tools.h"

#include <dlfcn.h>
#include <glob.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/isolate.h"
#include "base/memory.h"
#include "base/process.h"
#include "base/text.h"

#define PATIENCE_SECONDS 20
#define LONGEST_ANSWER_BYTES 8192

/* From CUDA 13 on, CUPTI's version starts with the toolkit's. Before, it was a serial number. */
#define CUPTI_VERSIONS_A_MAJOR 10000
#define CUPTI_VERSIONS_A_MINOR 100
#define DRIVER_VERSIONS_A_MAJOR 1000

/* That of CUDA 13.0 silently counts only the first kernel. */
#define MISCOUNTING_MINOR 1300

#define WHEELS "{.,lib/python3*/site-packages}/nvidia/*"
#define CUPTI_BELOW_ROOT "{extras/CUPTI/lib64,lib64,lib," WHEELS "/lib}/libcupti.so.[0-9][0-9]"
#define NVDISASM_BELOW_ROOT \
	"{bin," WHEELS "/bin,lib/python3*/site-packages/triton/backends/nvidia/bin}/nvdisasm"

struct texts {
	char **items;
	size_t count;
};

struct question {
	const char *library;
	const char *function; /* that returns 0, and a version through its argument */
};

static void release_texts(struct texts *texts)
{
	while (texts->count)
		free(texts->items[--texts->count]);
	free(texts->items);
}

static void add_root(struct texts *roots, const char *folder, const char *below)
{
	if (folder && *folder)
		*ARRAY_APPEND(roots->items, roots->count) = text_format("%s%s", folder, below);
}

/* ROOT/bin/PROGRAM. A link is not followed, since that is how a Python environment is made. */
static void add_root_of(struct texts *roots, const char *program)
{
	const char *slash = program ? strrchr(program, '/') : NULL;

	if (slash)
		*ARRAY_APPEND(roots->items, roots->count) =
			text_format("%.*s/..", (int)(slash - program), program);
}

static void add_root_on_path(struct texts *roots, const char *name)
{
	struct error ignored;
	char *path = NULL;

	if (process_find(name, &path, &ignored) == 0)
		add_root_of(roots, path);
	free(path);
}

static struct texts list_roots(const char *program)
{
	struct texts roots = { 0 };
	struct error ignored;
	char *own = NULL;

	if (file_companion_path("cuda", &own, &ignored) == 0)
		add_root(&roots, own, "");
	free(own);
	if (getenv("XDG_DATA_HOME"))
		add_root(&roots, getenv("XDG_DATA_HOME"), "/hwassay/cuda");
	add_root(&roots, getenv("HOME"), "/.local/share/hwassay/cuda");
	add_root(&roots, getenv("CUDA_HOME"), "");
	add_root(&roots, getenv("CUDA_PATH"), "");
	add_root_on_path(&roots, "nvdisasm");
	add_root_on_path(&roots, "nvcc");
	add_root(&roots, "/usr/local/cuda", "");
	if (program && text_starts_with(basename(program), "python"))
		add_root_of(&roots, program);
	add_root_on_path(&roots, "python3");
	return roots;
}

/* A root's own name is no pattern. */
static char *pattern_below(const char *root, const char *pattern)
{
	char *whole = NULL;

	for (; *root; root++)
		text_append(&whole, "%s%c", strchr("*?[]{},\\", *root) ? "\\" : "", *root);
	text_append(&whole, "/%s", pattern);
	return whole;
}

static struct texts find_below(const struct texts *roots, const char *pattern)
{
	struct texts found = { 0 };

	for (size_t i = 0; i < roots->count; i++) {
		char *whole = pattern_below(roots->items[i], pattern);
		glob_t matches = { 0 };

		glob(whole, GLOB_BRACE, NULL, &matches);
		for (size_t j = 0; j < matches.gl_pathc; j++)
			*ARRAY_APPEND(found.items, found.count) = text_copy(matches.gl_pathv[j]);
		globfree(&matches);
		free(whole);
	}
	return found;
}

static int answer(void *context, int out_fd)
{
	const struct question *question = context;
	void *library = dlopen(question->library, RTLD_LAZY);
	int (*get)(uint32_t * version) = library ? dlsym(library, question->function) : NULL;
	uint32_t version = 0;
	Dl_info info;

	if (get && get(&version) == 0 && dladdr(get, &info))
		dprintf(out_fd, "%u %s", version, info.dli_fname);
	return 0;
}

/* 0 if it doesn't load. `path` may be NULL. */
static unsigned ask_version(const char *library, const char *function, char **path)
{
	struct question question = { library, function };
	struct isolate_job job = { .run = answer,
				   .context = &question,
				   .timeout_seconds = PATIENCE_SECONDS,
				   .output_limit_bytes = LONGEST_ANSWER_BYTES };
	struct error ignored;
	unsigned version = 0;
	char *end;

	if (isolate_run(&job, 1, &ignored) == 0 && job.output)
		version = (unsigned)strtoul(job.output, &end, 10);
	if (version && path)
		*path = realpath(text_trim(end), NULL);
	free(job.output);
	return version;
}

static unsigned driver_version(void)
{
	return ask_version("libcuda.so.1", "cuDriverGetVersion", NULL);
}

bool cuda_driver_is_installed(void)
{
	return driver_version() != 0;
}

static void consider_cupti(struct cuda_tools *tools, const char *library)
{
	char *path = NULL;
	unsigned version;
	bool miscounts;

	if (tools->cupti && !tools->cupti_miscounts)
		return;
	version = ask_version(library, "cuptiGetVersion", &path);
	miscounts = version / CUPTI_VERSIONS_A_MINOR == MISCOUNTING_MINOR;
	if (!path || (tools->cupti && miscounts) ||
	    (tools->driver_version &&
	     version / CUPTI_VERSIONS_A_MAJOR > tools->driver_version / DRIVER_VERSIONS_A_MAJOR)) {
		free(path);
		return;
	}
	free(tools->cupti);
	tools->cupti = path;
	tools->cupti_version = version;
	tools->cupti_miscounts = miscounts;
}

struct cuda_tools cuda_tools_find(const char *program)
{
	struct cuda_tools tools = { .driver_version = driver_version() };
	struct texts roots = list_roots(program);
	struct texts cuptis = find_below(&roots, CUPTI_BELOW_ROOT);
	struct texts disassemblers = find_below(&roots, NVDISASM_BELOW_ROOT);

	for (size_t i = 0; i < cuptis.count; i++)
		consider_cupti(&tools, cuptis.items[i]);
	consider_cupti(&tools, "libcupti.so.13");
	consider_cupti(&tools, "libcupti.so.12");
	if (disassemblers.count)
		tools.nvdisasm = realpath(disassemblers.items[0], NULL);
	release_texts(&disassemblers);
	release_texts(&cuptis);
	release_texts(&roots);
	return tools;
}

void cuda_tools_release(struct cuda_tools *tools)
{
	free(tools->cupti);
	free(tools->nvdisasm);
	*tools = (struct cuda_tools){ 0 };
}
